"""The encoders that are compared: how each is trained, and its file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.augmentation import recolour
from protox_lib.encoders.conv import ConvEncoder, ConvVAE
from protox_lib.encoders.loop import train_objective
from protox_lib.encoders.objectives import Look, Loss, Objective, Reconstruction
from protox_lib.encoders.tasks import (
    InverseModel,
    Matching,
    TemporalDistance,
    TupleVerification,
    multi_head,
)
from protox_lib.probing.config import ProbingConfig
from protox_lib.probing.labels import ABSENT, BUCKETS, buckets
from protox_lib.probing.play import setting_of
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.runtime.devices import CPU
from protox_lib.runtime.files import load_arrays, save_arrays
from protox_lib.runtime.weights import load_weights, weights_of


class Supervised(Objective):
    """The ceiling: train the encoder on the very labels that the probes will ask for."""

    def __init__(self, encoder: ConvEncoder, train: Demonstrations) -> None:
        super().__init__(encoder, train)
        variables = setting_of(train.name).variables
        self.labels = np.stack([buckets(train, variable) for variable in variables], axis=1)
        self.head = nn.Linear(encoder.feature_count, BUCKETS * len(variables))

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        steps = generator.integers(len(self.labels), size=count)
        logits = self.head(self.encoder(look(steps))).float().reshape(-1, BUCKETS)
        labels = torch.tensor(self.labels[steps].ravel(), device=logits.device)
        total = nn.functional.cross_entropy(logits, labels, ignore_index=ABSENT, reduction="sum")
        return total / count, {"loss": total / count}


METHODS: dict[str, Callable[[ConvEncoder, Demonstrations], Objective] | None] = {
    "random-cnn": None,
    "vae": lambda encoder, train: Reconstruction(ConvVAE(encoder), train),
    "inverse": partial(InverseModel, balanced=True),
    "tuple": TupleVerification,
    "tdc": TemporalDistance,
    "three-heads": partial(multi_head, balanced=True, matching=False),
    "matching": Matching,
    "multi-head": partial(multi_head, balanced=True),
    "multi-head-colour": partial(multi_head, balanced=True),
    "supervised": Supervised,
}


def train_encoder(
    method: str,
    train: Demonstrations,
    config: ProbingConfig,
    *,
    seed: int,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
) -> ConvEncoder:
    """One of ``METHODS``. With one seed, they all start from the random CNN's weights."""
    torch.manual_seed(seed)
    encoder = ConvEncoder(train.view.state_shape, config.width)
    if objective := METHODS[method]:
        train_objective(
            objective(encoder, train),
            config.schedule,
            seed=seed,
            augment=recolour if method.endswith("-colour") else None,
            device=device,
            checkpoint=checkpoint,
        )
    return encoder.eval()


def save_encoder(path: Path, encoder: ConvEncoder, history: list[dict[str, float]]) -> None:
    """Store an encoder with the figures of its training."""
    info = {"state_shape": encoder.state_shape, "width": encoder.width, "history": history}
    save_arrays(path, "conv-encoder", weights_of(encoder), info)


def load_encoder(path: Path) -> tuple[ConvEncoder, list[dict[str, float]]]:
    """Read what ``save_encoder`` wrote."""
    arrays, info = load_arrays(path, "conv-encoder")
    encoder = ConvEncoder(tuple(info["state_shape"]), info["width"])
    load_weights(encoder, arrays, path)
    return encoder.eval(), info["history"]
