"""Algorithm 1: pre-train the encoder as a siamese β-VAE, or with another objective."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.base import Encoder
from protox_lib.encoders.clips import ClipSampler, Roles, batch_loss
from protox_lib.encoders.conv import ConvVAE
from protox_lib.encoders.kinds import ENCODERS, build_encoder, encoder_info, new_encoder
from protox_lib.encoders.loop import Schedule, train_objective
from protox_lib.encoders.objectives import Look, Loss, Objective, Reconstruction
from protox_lib.encoders.quadruplets import QuadrupletSampler, paired_loss, quadruplet_loss
from protox_lib.encoders.siamese_vae import SiameseVAE
from protox_lib.encoders.tasks import TASKS
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.runtime.devices import CPU
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import load_arrays, save_arrays
from protox_lib.runtime.weights import load_weights, weights_of

OBJECTIVES = ("siamese-vae", "vae", *TASKS)
READINGS = ("single", "paired", "clips")


@dataclass(frozen=True)
class PretrainConfig:
    """The defaults are the paper's. An epoch draws as many states as the training set has.

    Attributes:
        reading: Of the quadruplet loss. ``"single"`` draws four states for each quadruplet, and
            ``"paired"`` gives those to ``paired_loss``. ``"clips"`` draws runs of ``clip_steps``
            steps, and uses every quadruplet among them.
        far_differs: A far negative must have another action.
        repeats_once: A clip is as likely to be around a rare state as around a frequent one.
        redraw_every: The decoder redraws one state in this many of a clip.
        muon_rate: If given, Muon trains the encoder's matrices, with ``weight_decay``.
    """

    width: int = 64
    latent: int = 7
    epochs: int = 100
    batch_size: int = 128
    learning_rate: float = 1e-4
    anneal: bool = False
    window: int = 15
    near_margin: float = 2.0
    far_margin: float = 2.5
    quadruplet_weight: float = 1000.0
    beta: float = 1.5
    objective: str = "siamese-vae"
    encoder: str = "resnet"
    reading: str = "single"
    far_differs: bool = False
    clip_steps: int = 32
    repeats_once: bool = False
    redraw_every: int = 16
    muon_rate: float | None = None
    weight_decay: float = 0.3

    def __post_init__(self) -> None:
        offered = {"objective": OBJECTIVES, "encoder": tuple(ENCODERS), "reading": READINGS}
        for name, choices in offered.items():
            if (given := getattr(self, name)) not in choices:
                raise ProtoxError(
                    f"There is no {name} {given!r}. Choose one of: {', '.join(choices)}."
                )

    @property
    def network(self) -> int | tuple[str, int]:
        """All that an encoder's shape depends on, for the stages that need no pre-training."""
        return self.width if self.encoder == "resnet" else (self.encoder, self.width)


def pretraining_loss(
    vae: SiameseVAE, states: torch.Tensor, config: PretrainConfig, roles: Roles | None = None
) -> Loss:
    """The loss and its terms. ``states`` is the anchors, positives, near and far negatives."""
    means, reconstruction, kl = vae(states, config.redraw_every if roles else 1)
    margins = config.near_margin, config.far_margin
    if roles:  # the states are clips, in which each takes several roles
        quadruplet = batch_loss(means, roles, *margins)
    else:
        reading = paired_loss if config.reading == "paired" else quadruplet_loss
        quadruplet = reading(means.unflatten(0, (4, -1)), *margins)
    loss = reconstruction + config.beta * kl + config.quadruplet_weight * quadruplet
    return loss, {"reconstruction": reconstruction, "kl": kl, "quadruplet": quadruplet}


class Siamese(Objective):
    """ProtoX's own objective: a β-VAE whose codes must also put quadruplets in order."""

    def __init__(self, vae: SiameseVAE, train: Demonstrations, config: PretrainConfig) -> None:
        super().__init__(vae.encoder, train)
        self.vae, self.config, self.frames = vae, config, 1 if config.reading == "clips" else 4
        self.sampler = QuadrupletSampler(train, config.window, far_differs=config.far_differs)
        self.clips = ClipSampler(self.sampler, config.clip_steps, repeats_once=config.repeats_once)

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        if self.config.reading == "clips":
            steps = self.clips.sample(count, generator)
            return pretraining_loss(self.vae, look(steps), self.config, self.clips.roles(steps))
        quadruplets = self.sampler.sample(count, generator)
        return pretraining_loss(self.vae, look(quadruplets.ravel()), self.config)


def new_objective(train: Demonstrations, config: PretrainConfig, *, seed: int) -> Objective:
    """The objective that ``config`` names, on a new encoder."""
    encoder = new_encoder(train, config.width, seed=seed, kind=config.encoder)
    if config.objective in TASKS:
        return TASKS[config.objective](encoder, train)
    vae = SiameseVAE(encoder, config.latent)
    if config.objective == "vae":
        return Reconstruction(vae, train, config.beta)
    return Siamese(vae, train, config)


def pretrain(
    train: Demonstrations,
    config: PretrainConfig,
    *,
    seed: int,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
) -> SiameseVAE | ConvVAE | Objective:
    """Train on ``train``. The result, a VAE if there is one, has ProtoX's f as its ``encoder``."""
    objective = new_objective(train, config, seed=seed)
    schedule = Schedule(
        config.epochs,
        updates=max(1, len(train) // config.batch_size),
        samples=max(1, config.batch_size // objective.frames),  # as many states for any objective
        learning_rate=config.learning_rate,
        anneal=config.anneal,
        muon_rate=config.muon_rate,
        weight_decay=config.weight_decay,
    )
    train_objective(objective, schedule, seed=seed, device=device, checkpoint=checkpoint)
    return objective.vae if isinstance(objective, Siamese | Reconstruction) else objective


@dataclass(frozen=True)
class Pretrained:
    """A pre-trained encoder as a run stores it, with the figures of its training."""

    encoder: Encoder
    history: list[dict[str, float]]

    def to(self, device: torch.device) -> Self:
        """Move the encoder."""
        self.encoder.to(device)
        return self

    def save(self, path: Path) -> None:
        """Write both."""
        info = {**encoder_info(self.encoder), "history": self.history}
        save_arrays(path, "encoder", weights_of(self.encoder), info)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what ``save`` wrote."""
        arrays, info = load_arrays(path, "encoder")
        channels, size, _ = arrays["centre"].shape
        encoder = build_encoder((channels, size, size), info)
        load_weights(encoder, arrays, path)
        return cls(encoder.eval(), info["history"])
