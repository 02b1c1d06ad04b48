"""Copy a RAM teacher into a pixel network by DAgger.

The student plays, so it meets the states that its own mistakes lead to. The teacher labels every
one of them, and the student trains on all that has been gathered so far.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from protox_lib.agents.pixel_expert import EXPERT_VIEW, PixelExpert
from protox_lib.agents.play import play_together
from protox_lib.agents.policy import NetworkPolicy, Policy
from protox_lib.agents.protocols import protocol_for
from protox_lib.baselines.viper.dataset import Dataset, Labeller
from protox_lib.baselines.viper.features import RamView
from protox_lib.demos.demonstrations import States, stack_indices
from protox_lib.demos.frames import FrameStore
from protox_lib.games.base import Game
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.training import take_step
from protox_lib.studies.teachers.features import teacher_features

FRAME = replace(EXPERT_VIEW, depth=1)


@dataclass(frozen=True)
class DistilConfig:
    """In the first ``teacher_rounds`` the teacher plays; after that, the student."""

    rounds: int = 14
    teacher_rounds: int = 2
    episodes: int = 8
    max_steps: int = 2000
    updates: int = 900
    batch_size: int = 128
    learning_rate: float = 1.5e-3
    width: int = 16


class _Played:
    """Every frame so far, with the teacher's logits. A checkpoint holds only the actions."""

    def __init__(self, game: Game, teacher: Policy, config: DistilConfig) -> None:
        self.game, self.labeller = game, partial(Labeller, teacher, FRAME, config.max_steps)
        self.frames = FrameStore(
            config.rounds * config.episodes * config.max_steps, FRAME.frame_shape
        )
        self.episodes: list[tuple[int, torch.Tensor]] = []
        self.times = np.zeros(0, int)
        self.logits = torch.zeros(0, len(game.action_names))

    def add(self, seed: int, executed: torch.Tensor, labelled: Dataset) -> None:
        self.episodes.append((seed, executed))
        self.frames.write(len(self.times), labelled.states)
        self.times = np.r_[self.times, np.arange(len(executed))]
        self.logits = torch.cat([self.logits, torch.tensor(labelled.logits)])

    def state_dict(self) -> Any:
        return self.episodes

    def load_state_dict(self, episodes: Any) -> None:
        for seed, executed in episodes:
            labeller = self.labeller()
            self.game.reset(seed)
            for action in executed.tolist():
                labeller(self.game)
                self.game.step(action)
            self.add(seed, executed, labeller.dataset())


@dataclass(frozen=True)
class TeacherPolicy:
    """A network from ``train_teacher``, as a policy."""

    network: nn.Module
    game: str
    view = RamView()

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions) for ``RamView`` states, of which it reads the last two steps."""
        features = np.stack([teacher_features(self.game, *state[-2:]) for state in states])
        with torch.no_grad():
            return self.network(torch.tensor(features)).numpy()


def distil(
    teacher: TeacherPolicy, config: DistilConfig, *, seed: int, checkpoint: Checkpoint | None = None
) -> PixelExpert:
    """Train a pixel network to match the teacher's action probabilities, under noisy play."""
    checkpoint = checkpoint or Checkpoint()
    protocol = protocol_for(teacher.game, "perturbed")
    games = [protocol.open(teacher.game) for _ in range(config.episodes)]
    torch.manual_seed(seed)
    student = PixelExpert(len(games[0].action_names), config.width)
    optimiser = torch.optim.AdamW(student.parameters(), config.learning_rate, fused=True)
    played = _Played(games[0], teacher, config)
    parts: dict[str, Any] = {"student": student, "optimiser": optimiser, "played": played}
    for round_ in checkpoint.loop(config.rounds, "DAgger", **parts):
        generator = epoch_generator(seed, round_)
        player = teacher if round_ < config.teacher_rounds else NetworkPolicy(student, EXPERT_VIEW)
        seeds = generator.integers(2**31, size=config.episodes).tolist()
        watchers = [played.labeller() for _ in seeds]
        episodes = play_together(
            games, player, protocol, seeds, max_steps=config.max_steps, watchers=watchers
        )
        for episode, labeller in zip(episodes, watchers, strict=True):
            played.add(episode.seed, torch.tensor(episode.executed), labeller.dataset())
        states = States(played.frames, stack_indices(played.times, 4), EXPERT_VIEW)
        if round_ == 0:
            student.background.copy_(torch.tensor(np.median(states[::20, -1:], axis=0)))

        agreement = 0.0
        for update in range(config.updates):
            done = (round_ + update / config.updates) / config.rounds
            optimiser.param_groups[0]["lr"] = config.learning_rate * min(1, 2 * (1 - done))
            batch = generator.integers(len(states), size=config.batch_size)
            logits, wanted = student(torch.from_numpy(states[batch])), played.logits[batch]
            loss = functional.cross_entropy(logits, wanted.softmax(dim=1))
            take_step(optimiser, loss)
            agreement += float((logits.argmax(1) == wanted.argmax(1)).float().mean())
        score = float(np.mean([episode.score for episode in episodes]))
        checkpoint.log(score=score, agreement=agreement / config.updates, loss=loss.detach())
    return student.eval()
