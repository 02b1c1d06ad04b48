"""Behaviour cloning: an encoder with a linear head, and the one loop that trains it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn

from protox_lib.agents.policy import NetworkPolicy, run_network
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.demos.view import StateView
from protox_lib.encoders.base import Encoder
from protox_lib.encoders.feeding import Examples, Feeder, encode
from protox_lib.encoders.kinds import build_encoder, encoder_info
from protox_lib.encoders.solver import best_solution
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.devices import device_of, mixed_precision
from protox_lib.runtime.files import load_arrays, save_arrays
from protox_lib.runtime.training import BestSoFar, adam, anneal, batches
from protox_lib.runtime.weights import load_weights, weights_of


@dataclass(frozen=True)
class CloningConfig:
    """The defaults are the paper's.

    Attributes:
        repeat_power: A pair of state and action that occurs n times weighs n to this power.
        solver_steps: If given, the last layer is solved at the end, with this many steps of L-BFGS
            for each penalty that is tried.
        encoder: The kind that is trained end to end, if that is not the pre-trained one's.
        solver_power: What ``repeat_power`` is for training, this is for the solver.
    """

    epochs: int = 1000
    patience: int = 50
    batch_size: int = 128
    learning_rate: float = 5e-6
    anneal: bool = False
    repeat_power: float = 1.0
    solver_steps: int | None = None
    encoder: str = ""
    solver_power: float = 1.0


class BlackBox(nn.Module):
    """uint8 states (batch, channels, size, size) to logits (batch, actions)."""

    def __init__(self, encoder: Encoder, action_count: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(encoder.feature_count, action_count, device=device_of(encoder))
        nn.init.zeros_(self.head.weight)  # every action starts equally likely
        nn.init.zeros_(self.head.bias)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(states))


class ResNetBC(BlackBox):
    """The paper's baseline: the black box on ProtoX's own backbone."""


def clone(
    network: nn.Module,
    loss_of: Callable[[np.ndarray], torch.Tensor],
    draw: Callable[[np.random.Generator], list[np.ndarray]],
    validate: Callable[[], float],
    optimisers: Mapping[str, torch.optim.Optimizer],
    config: CloningConfig,
    seed: int,
    checkpoint: Checkpoint,
) -> None:
    """Train ``network``, and keep its best epoch.

    Args:
        loss_of: The loss of a batch, which is some examples' numbers.
        draw: An epoch's batches.
        validate: The fidelity on validation data.
    """
    best = BestSoFar(config.patience)
    for epoch in checkpoint.loop(config.epochs, "cloning", net=network, best=best, **optimisers):
        if best.exhausted:
            break
        order, losses = draw(epoch_generator(seed, epoch)), []
        network.train()
        for update, batch in enumerate(order):
            loss = loss_of(batch)
            network.zero_grad()
            loss.backward()
            for optimiser in optimisers.values():
                if config.anneal:
                    anneal(optimiser, (epoch + update / len(order)) / config.epochs)
                optimiser.step()
            losses.append(loss.detach())
        with torch.no_grad():
            score = validate()
        checkpoint.log(loss=torch.stack(losses).mean(), fidelity=score)
        best.offer(score, epoch, network.state_dict())
    network.load_state_dict(best.weights)


def solve_head(
    model: BlackBox, train: Demonstrations, val: Demonstrations, steps: int, power: float = 1.0
) -> None:
    """Fit the last layer to convergence. Its bias is the weight of an input that is always 1."""
    features, examples = encode(model.encoder, train, power)
    checked, checks = encode(model.encoder, val, power)
    features, checked = (nn.functional.pad(f, (0, 1), value=1.0) for f in (features, checked))
    start = torch.column_stack([model.head.weight, model.head.bias]).detach()
    found = best_solution(
        features, examples, start, lambda weights: checks.fidelity(checked @ weights.T), steps
    )
    model.head.load_state_dict({"weight": found[:, :-1], "bias": found[:, -1]})


def fit_resnet_bc(
    encoder: Encoder,
    train: Demonstrations,
    val: Demonstrations,
    config: CloningConfig,
    *,
    seed: int,
    frozen: bool = False,
    checkpoint: Checkpoint | None = None,
) -> ResNetBC:
    """Train ``encoder`` and a head end to end, or, if ``frozen``, the head alone."""
    model, device = ResNetBC(encoder, len(train.action_names)), device_of(encoder)
    val_examples = Examples.of(val, device)
    val_states = val.subset(val_examples.steps).states
    if frozen:
        features, examples = encode(encoder, train, config.repeat_power)
        val_features = run_network(encoder.folded(), val_states)
    else:
        states, examples = Feeder(train, device), Examples.of(train, device, config.repeat_power)

    trained = model.head if frozen else model

    def loss_of(batch: np.ndarray) -> torch.Tensor:
        inputs = features[batch] if frozen else states[examples.steps[batch]]
        with mixed_precision(device):
            return examples.cross_entropy(trained(inputs), batch)

    def validate() -> float:
        encoded = val_features if frozen else run_network(encoder.folded(), val_states)
        return val_examples.fidelity(model.head(encoded))

    draw = partial(batches, len(examples), config.batch_size)
    optimisers = {"adam": adam((trained.parameters(), config.learning_rate))}
    clone(trained, loss_of, draw, validate, optimisers, config, seed, checkpoint or Checkpoint())
    if config.solver_steps:
        solve_head(model, train, val, config.solver_steps, config.solver_power)
    return model.eval()


@dataclass(frozen=True, eq=False)
class ClonedPolicy(NetworkPolicy[BlackBox]):
    """A trained black box, with the view that it expects."""

    view: StateView

    def to(self, device: torch.device) -> Self:
        """Move the network."""
        self.network.to(device)
        return self

    def save(self, path: Path) -> None:
        """Write one file."""
        info = {"view": asdict(self.view), **encoder_info(self.network.encoder)}
        kind = "cloned" if "encoder" in info else "resnet-bc"
        save_arrays(path, kind, weights_of(self.network), info)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what ``save`` wrote, onto the CPU."""
        arrays, info = load_arrays(path, "resnet-bc", "cloned")
        view = StateView.from_dict(info["view"])
        model = BlackBox(build_encoder(view.state_shape, info), len(arrays["head.bias"]))
        load_weights(model, arrays, path)
        return cls(model.eval(), view)


def load_resnet_bc(path: Path) -> ClonedPolicy:
    """A stored black box, ready to play."""
    return ClonedPolicy.load(path)
