"""The small black box: behaviour cloning on the small encoder, from scores if there are any."""

from dataclasses import dataclass

import numpy as np
import torch

from protox_lib.agents.policy import run_network
from protox_lib.baselines.cloning import ResNetBC
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.feeding import Examples, Feeder
from protox_lib.encoders.kinds import new_encoder
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.devices import CPU, mixed_precision
from protox_lib.runtime.muon import adam_and_muon
from protox_lib.runtime.training import BestSoFar, anneal, batches


@dataclass(frozen=True)
class SmallConfig:
    """How the small black box is trained. Each distinct state counts once.

    Attributes:
        epochs: Passes over the demonstrations and the extra play.
        demos_epochs: Passes when there are only the demonstrations.
        muon_rate: For the inner matrices. ``learning_rate`` is Adam's, for the rest.
        confidence: The agent's scores are scaled until its choice has this mean probability.
    """

    width: int = 16
    epochs: int = 3
    demos_epochs: int = 12
    batch_size: int = 256
    muon_rate: float = 0.05
    learning_rate: float = 4e-3
    weight_decay: float = 0.05
    confidence: float = 0.8


def soft_targets(logits: np.ndarray, confidence: float) -> torch.Tensor:
    """The softmax of an agent's scores, (steps, actions), at the temperature that suits them.

    One agent's scores differ by hundreds and another's by hundredths. So the temperature is the
    highest at which the best action's mean probability reaches ``confidence``, found by bisection.
    """
    scores = torch.tensor(logits).nan_to_num(posinf=1e9, neginf=-1e9)
    scores -= scores.max(dim=1, keepdim=True).values
    low, high = -6.0, 6.0  # powers of ten
    for _ in range(20):
        middle = (low + high) / 2
        sure = (scores / 10**middle).softmax(dim=1).max(dim=1).values.mean() >= confidence
        low, high = (middle, high) if sure else (low, middle)
    return (scores / 10**low).softmax(dim=1)


def fit_small_bc(
    dataset: Demonstrations,
    val: Demonstrations,
    config: SmallConfig,
    *,
    seed: int,
    device: torch.device = CPU,
    checkpoint: Checkpoint | None = None,
) -> ResNetBC:
    """Train on ``dataset``, towards the agent's scores if they hold them. Keeps the best epoch."""
    checkpoint, steps = checkpoint or Checkpoint(), dataset.distinct()[0]
    encoder = new_encoder(dataset.subset(steps), config.width, seed=seed, kind="small").to(device)
    model, states = ResNetBC(encoder, len(dataset.action_names)), Feeder(dataset, device)
    model.head.reset_parameters()
    if dataset.logits is None:
        targets, epochs = torch.tensor(dataset.actions[steps]), config.demos_epochs
    else:
        targets, epochs = soft_targets(dataset.logits[steps], config.confidence), config.epochs
    targets, checked = targets.to(device), Examples.of(val, device, power=0)

    rates = config.learning_rate, config.muon_rate
    optimisers = adam_and_muon(model, encoder, *rates, config.weight_decay)
    best = BestSoFar(epochs)
    for epoch in checkpoint.loop(epochs, "small network", net=model, best=best, **optimisers):
        order, losses = batches(len(steps), config.batch_size, epoch_generator(seed, epoch)), []
        for update, batch in enumerate(order):
            with mixed_precision(device, cpu_too=True):
                logits = model(states[steps[batch]])
            loss = torch.nn.functional.cross_entropy(logits.float(), targets[batch])
            model.zero_grad()
            loss.backward()
            for optimiser in optimisers.values():
                anneal(optimiser, (epoch + update / len(order)) / epochs)
                optimiser.step()
            losses.append(loss.detach())
        score = checked.fidelity(run_network(model, val.subset(checked.steps).states))
        checkpoint.log(loss=torch.stack(losses).mean(), fidelity=score)
        best.offer(score, epoch, model.state_dict())
    model.load_state_dict(best.weights)
    return model.eval()
