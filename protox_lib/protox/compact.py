"""``protox-compact``: few prototypes, each a real state throughout, each for its own action only.

The model is the same ``ProtoX``; the training differs. It starts from an encoder that was trained
on the task, picks typical states by clustering, and then tunes the encoder with those very states
as prototypes. No prototype ever leaves its frame, so nothing is lost to projection.
"""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits
from torch import nn

from protox_lib.agents.policy import run_network
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.base import Encoder
from protox_lib.encoders.feeding import Examples, Feeder, encode
from protox_lib.protox.model import PrototypeHead, ProtoX, scale_from_data
from protox_lib.protox.training import require_a_choice
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.devices import device_of, mixed_precision
from protox_lib.runtime.training import BestSoFar, adam, anneal, batches, take_step

CLUSTER_SAMPLE = 3000  # examples of an action that k-means looks at


@dataclass(frozen=True)
class CompactConfig:
    """How ``protox-compact`` is trained.

    Attributes:
        sharpness: Sets the similarity's scale from the data; see ``scale_from_data``.
        repeat_power: An example that occurs n times weighs n to this power.
    """

    prototypes_per_action: int = 10
    sharpness: float = 2.0
    start_weight: float = 4.0
    epochs: int = 4
    batch_size: int = 128
    encoder_learning_rate: float = 5e-4
    weight_learning_rate: float = 2e-2
    repeat_power: float = 1.0


def typical_examples(
    features: torch.Tensor, actions: torch.Tensor, count: int, seed: int
) -> np.ndarray:
    """For each action, cluster its examples and take the one nearest to each cluster's centre."""
    generator, chosen = np.random.default_rng(seed), []
    for action in actions.unique():
        members = (actions == action).nonzero().ravel().cpu().numpy()
        members = generator.permutation(members)[:CLUSTER_SAMPLE]
        points = features[members].cpu().numpy()
        # A rare action gets one prototype for every ten examples, not a copy of each example.
        clusters = min(count, -(-len(members) // 10), len(np.unique(points.sum(axis=1))))
        with threadpool_limits(1):  # k-means adds up in a different order on more threads
            centres = KMeans(clusters, random_state=seed).fit(points).cluster_centers_
        chosen.append(np.unique(members[pairwise_distances_argmin(centres, points)]))
    return np.concatenate(chosen)


class TiedProtoX(nn.Module):
    """ProtoX whose prototypes are encoded afresh from their states, and whose A stays I."""

    def __init__(self, encoder: Encoder, head: PrototypeHead, start_weight: float) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head.requires_grad_(False)
        self.own = head.weights > 0
        start = torch.full_like(head.weights[0], start_weight)
        self.log_weights = nn.Parameter(start.log())

    def weights(self) -> torch.Tensor:
        """(actions, prototypes): positive for a prototype's own action, zero for the others."""
        return self.own * self.log_weights.exp()

    def logits(self, features: torch.Tensor, prototypes: torch.Tensor) -> torch.Tensor:
        """(batch, actions), for features (batch, features) and (prototypes, features)."""
        distances = torch.cdist(features.float(), prototypes.float())
        return self.head.similarity(distances) @ self.weights().T


def fit_compact(
    encoder: Encoder,
    train: Demonstrations,
    val: Demonstrations,
    config: CompactConfig,
    *,
    seed: int,
    checkpoint: Checkpoint | None = None,
    kind: type[PrototypeHead] = PrototypeHead,
) -> tuple[ProtoX, np.ndarray]:
    """Tune a copy of ``encoder``. Returns the model and the step that each prototype sits on."""
    require_a_choice(train)
    checkpoint, device = checkpoint or Checkpoint(), device_of(encoder)
    features, examples = encode(encoder, train, config.repeat_power)
    chosen = typical_examples(features, examples.actions, config.prototypes_per_action, seed)
    scale = scale_from_data(features, config.sharpness)
    head = kind(features[chosen], examples.actions[chosen], len(train.action_names), scale)
    del features
    steps, states = examples.steps[chosen], Feeder(train, device)
    val_examples = Examples.of(val, device)
    model = TiedProtoX(copy.deepcopy(encoder).requires_grad_(True), head, config.start_weight)
    optimiser = adam(
        (model.encoder.parameters(), config.encoder_learning_rate),
        ([model.log_weights], config.weight_learning_rate),
    )
    best = BestSoFar(config.epochs)

    for epoch in checkpoint.loop(config.epochs, "compact", model=model, adam=optimiser, best=best):
        order = batches(len(examples), config.batch_size, epoch_generator(seed, epoch))
        model.train()
        losses = []
        for update, batch in enumerate(order):
            anneal(optimiser, (epoch + update / len(order)) / config.epochs)
            with mixed_precision(device):
                encoded = model.encoder(states[np.r_[examples.steps[batch], steps]])
            logits = model.logits(encoded[: len(batch)], encoded[len(batch) :])
            loss = examples.cross_entropy(logits, batch)
            take_step(optimiser, loss)
            losses.append(loss.detach())
        with torch.no_grad():
            frozen = model.encoder.folded()
            encoded = run_network(frozen, val.subset(val_examples.steps).states)
            score = val_examples.fidelity(model.logits(encoded, frozen(states[steps])))
        checkpoint.log(loss=torch.stack(losses).mean(), fidelity=score)
        best.offer(score, epoch, model.state_dict())

    model.load_state_dict(best.weights)
    with torch.no_grad():
        head.prototypes.copy_(model.encoder.eval()(states[steps]))
        head.weights.copy_(model.weights())
    return ProtoX(model.encoder, head).eval(), steps
