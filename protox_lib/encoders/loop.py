"""The one training loop that every objective shares."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from protox_lib.encoders.feeding import Feeder
from protox_lib.encoders.objectives import Objective
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.devices import CPU, mixed_precision
from protox_lib.runtime.training import adam, anneal, take_step


@dataclass(frozen=True)
class Schedule:
    """``epochs`` of ``updates`` steps of Adam, each on ``samples`` samples."""

    epochs: int
    updates: int
    samples: int
    learning_rate: float = 1e-3
    anneal: bool = True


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
    optimiser = adam((objective.to(device).train().parameters(), schedule.learning_rate))

    def look(steps: np.ndarray) -> torch.Tensor:
        return augment(states[steps]) if augment else states[steps]

    for epoch in checkpoint.loop(schedule.epochs, "pre-training", model=objective, adam=optimiser):
        generator, figures = epoch_generator(seed, epoch), []
        for update in range(schedule.updates):
            if schedule.anneal:
                anneal(optimiser, (epoch + update / schedule.updates) / schedule.epochs)
            with mixed_precision(device):
                loss, terms = objective(look, schedule.samples, generator)
            take_step(optimiser, loss)
            figures.append(torch.stack(list(terms.values())).detach())
        checkpoint.log(**dict(zip(terms, torch.stack(figures).mean(dim=0), strict=True)))
    objective.eval()
