"""The one training loop that every objective shares."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from protox_lib.encoders.feeding import Feeder
from protox_lib.encoders.objectives import Objective
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.devices import CPU, mixed_precision
from protox_lib.runtime.muon import adam_and_muon
from protox_lib.runtime.training import adam, anneal


@dataclass(frozen=True)
class Schedule:
    """``epochs`` of ``updates`` steps of Adam, each on ``samples`` samples.

    With a ``muon_rate``, the encoder's matrices are trained by Muon instead, and they decay.
    """

    epochs: int
    updates: int
    samples: int
    learning_rate: float = 1e-3
    anneal: bool = True
    muon_rate: float | None = None
    weight_decay: float = 0.0


def optimisers_for(objective: Objective, schedule: Schedule) -> dict[str, torch.optim.Optimizer]:
    """Adam, and Muon if the schedule has a rate for it."""
    if not schedule.muon_rate:
        return {"adam": adam((objective.parameters(), schedule.learning_rate))}
    rates = schedule.learning_rate, schedule.muon_rate
    return adam_and_muon(objective, objective.encoder, *rates, schedule.weight_decay)


def train_objective(
    objective: Objective,
    schedule: Schedule,
    *,
    seed: int,
    augment: Callable[[torch.Tensor], torch.Tensor] | None = None,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Train an objective's encoder and head in place. ``augment`` changes each batch of states."""
    checkpoint, states = checkpoint or Checkpoint(), Feeder(objective.demos, device)
    optimisers = optimisers_for(objective.to(device).train(), schedule)

    def look(steps: np.ndarray) -> torch.Tensor:
        return augment(states[steps]) if augment else states[steps]

    for epoch in checkpoint.loop(schedule.epochs, "pre-training", model=objective, **optimisers):
        generator, figures = epoch_generator(seed, epoch), []
        for update in range(schedule.updates):
            with mixed_precision(device):
                loss, terms = objective(look, schedule.samples, generator)
            objective.zero_grad()
            loss.backward()
            for optimiser in optimisers.values():
                if schedule.anneal:
                    anneal(optimiser, (epoch + update / schedule.updates) / schedule.epochs)
                optimiser.step()
            figures.append(torch.stack(list(terms.values())).detach())
        checkpoint.log(**dict(zip(terms, torch.stack(figures).mean(dim=0), strict=True)))
    objective.eval()
