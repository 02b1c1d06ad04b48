"""Algorithm 2: fit prototypes, an isometry layer and a last layer on a frozen encoder."""

from dataclasses import dataclass

import numpy as np
import torch

from protox_lib.demos.demonstrations import CHUNK, Demonstrations
from protox_lib.encoders.base import Encoder
from protox_lib.encoders.feeding import Examples, encode
from protox_lib.encoders.solver import best_solution
from protox_lib.protox.losses import isometry_penalty, shaping_terms
from protox_lib.protox.model import PrototypeHead, ProtoX, scale_from_data
from protox_lib.protox.projection import merge, project
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.training import BestSoFar, adam, batches, take_step


@dataclass(frozen=True)
class ProtoXConfig:
    """The defaults are the paper's.

    Attributes:
        scale: The 0.05 in the similarity, which suits the paper's encoder.
        sharpness: If given, the scale is set from the data instead; see ``scale_from_data``.
        isometry_every: Iso costs more than the rest of a step, so it may be applied on every
            k-th step only, at k times the weight.
        solver_steps: If given, the last layer is solved at the end, with this many steps of L-BFGS
            for each penalty that is tried.
        repeat_power: A pair of state and action that occurs n times weighs n to this power.
    """

    prototypes_per_action: int = 50
    scale: float = 0.05
    sharpness: float | None = None
    epochs: int = 1000
    patience: int = 50
    project_every: int = 25
    last_layer_epochs: int = 20
    batch_size: int = 128
    isometry_learning_rate: float = 5e-6
    prototype_learning_rate: float = 5e-6
    last_layer_learning_rate: float = 5e-6
    separation_weight: float = 1e-4
    cluster_weight: float = 4e-4
    representation_weight: float = 1e-5
    isometry_weight: float = 1e-8
    isometry_every: int = 1
    solver_steps: int | None = None
    repeat_power: float = 1.0


def require_a_choice(train: Demonstrations) -> None:
    """Refuse a training set in which there is no choice to explain."""
    if len(used := np.unique(train.actions, axis=0)) < 2:
        action = train.action_kind.in_words(used[0])
        raise ProtoxError(
            f"Every training step has the action {action!r}, so there is no "
            "choice to explain. Check that the actions were read correctly, or record more."
        )


def new_head(
    features: torch.Tensor,
    examples: Examples,
    action_count: int,
    config: ProtoXConfig,
    seed: int,
    kind: type[PrototypeHead] = PrototypeHead,
) -> PrototypeHead:
    """Prototypes start on random examples of their action. A rare action gets fewer, or none."""
    generator, actions = np.random.default_rng(seed), examples.actions.cpu().numpy()
    starts = np.concatenate(
        [
            generator.permutation(np.flatnonzero(actions == action))[: config.prototypes_per_action]
            for action in range(action_count)
        ]
    )
    scale = scale_from_data(features, config.sharpness) if config.sharpness else config.scale
    return kind(features[starts], examples.actions[starts], action_count, scale)


def protox_loss(
    head: PrototypeHead,
    features: torch.Tensor,
    examples: Examples,
    batch: np.ndarray,
    config: ProtoXConfig,
    update: int = 0,
) -> torch.Tensor:
    """Equation 3 for a batch of examples, whose ``features`` are (batch, features)."""
    distances = head.distances(features)
    own = examples.actions[batch, None] == head.prototype_actions
    terms = shaping_terms(distances, own, examples.weights[batch])
    loss = (
        examples.cross_entropy(head.evidence(distances), batch)
        + config.separation_weight * terms["separation"]
        + config.cluster_weight * terms["cluster"]
        + config.representation_weight * terms["representation"]
    )
    if update % config.isometry_every == 0:
        loss += config.isometry_every * config.isometry_weight * isometry_penalty(head.isometry)
    return loss


@torch.no_grad()
def similarities_of(head: PrototypeHead, features: torch.Tensor) -> torch.Tensor:
    """What the last layer gets for some features, (examples, prototypes)."""
    return torch.cat([head.similarity(head.distances(chunk)) for chunk in features.split(CHUNK)])


def fit_last_layer(
    head: PrototypeHead,
    features: torch.Tensor,
    examples: Examples,
    config: ProtoXConfig,
    generator: np.random.Generator,
) -> None:
    """Train the weights alone. All else is frozen, so each similarity is computed once."""
    similarities = similarities_of(head, features)
    optimiser = adam(([head.weights], config.last_layer_learning_rate))
    for _ in range(config.last_layer_epochs):
        for batch in batches(len(examples), config.batch_size, generator):
            take_step(
                optimiser, examples.cross_entropy(similarities[batch] @ head.weights.T, batch)
            )


def solve_last_layer(
    head: PrototypeHead,
    train: tuple[torch.Tensor, Examples],
    val: tuple[torch.Tensor, Examples],
    steps: int,
) -> None:
    """Fit the weights to convergence. ``train`` and ``val`` are features and their examples."""
    checked = similarities_of(head, val[0])
    head.weights.data = best_solution(
        similarities_of(head, train[0]),
        train[1],
        head.weights.detach(),
        lambda weights: val[1].fidelity(checked @ weights.T),
        steps,
        own=head.prototype_actions,
    )


@torch.no_grad()
def head_fidelity(head: PrototypeHead, features: torch.Tensor, examples: Examples) -> float:
    """The fidelity of a head on encoded examples."""
    return examples.fidelity(torch.cat([head(chunk) for chunk in features.split(CHUNK)]))


def head_optimiser(head: PrototypeHead, config: ProtoXConfig) -> torch.optim.Adam:
    """Adam for the three parts of a head."""
    return adam(
        ([head.isometry], config.isometry_learning_rate),
        ([head.prototypes], config.prototype_learning_rate),
        ([head.weights], config.last_layer_learning_rate),
    )


def fit_protox(
    encoder: Encoder,
    train: Demonstrations,
    val: Demonstrations,
    config: ProtoXConfig,
    *,
    seed: int,
    checkpoint: Checkpoint | None = None,
    kind: type[PrototypeHead] = PrototypeHead,
) -> tuple[ProtoX, np.ndarray]:
    """Train on the encoder's device. Returns the model and the step that each prototype sits on."""
    require_a_choice(train)
    checkpoint = checkpoint or Checkpoint()
    features, examples = encode(encoder, train, config.repeat_power)
    validation = encode(encoder, val, config.repeat_power)
    head = new_head(features, examples, len(train.action_names), config, seed, kind)
    optimiser, best = head_optimiser(head, config), BestSoFar(config.patience)

    for epoch in checkpoint.loop(config.epochs, "ProtoX", head=head, adam=optimiser, best=best):
        if best.exhausted:
            break
        generator, losses = epoch_generator(seed, epoch), []
        for update, batch in enumerate(batches(len(examples), config.batch_size, generator)):
            loss = protox_loss(head, features[batch], examples, batch, config, update)
            take_step(optimiser, loss)
            losses.append(loss.detach())
        figures = {"loss": torch.stack(losses).mean().item()}
        figures["free"] = head_fidelity(head, *validation)
        if epoch % config.project_every == 0 or epoch == config.epochs - 1:
            sits_on = project(head, features, examples.actions)
            figures["projected"] = head_fidelity(head, *validation)
            fit_last_layer(head, features, examples, config, generator)
            figures["refitted"] = score = head_fidelity(head, *validation)
            # Only projected models compete, so that every prototype of the winner is a real frame.
            best.offer(score, epoch, {**head.state_dict(), "sits_on": sits_on})
        checkpoint.log(**figures)

    sits_on = best.weights.pop("sits_on").to(features.device)
    head.load_state_dict(best.weights)
    head, sits_on = merge(head, sits_on)
    if config.solver_steps:
        solve_last_layer(head, (features, examples), validation, config.solver_steps)
    return ProtoX(encoder, head).eval(), examples.steps[sits_on.cpu().numpy()]
