"""Copy a RAM teacher into a pixel network by DAgger.

The student plays, so it meets the states that its own mistakes lead to. The teacher labels every
one of them, and the student trains on all that has been gathered so far.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from protox_lib.agents.pixel_expert import EXPERT_VIEW, PixelExpert
from protox_lib.agents.play import play_together
from protox_lib.agents.policy import NetworkPolicy, Policy
from protox_lib.agents.protocols import protocol_for
from protox_lib.demos.demonstrations import States, stack_indices
from protox_lib.demos.frames import FrameStore
from protox_lib.games.base import Game
from protox_lib.runtime.checkpoints import Checkpoint, epoch_generator
from protox_lib.runtime.training import take_step
from protox_lib.studies.teachers.features import TeacherView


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


class _Lessons:
    """Everything played so far, with the teacher's logits. A checkpoint holds only the actions."""

    def __init__(self, game: Game, teacher: Policy, capacity: int) -> None:
        self.game, self.teacher = game, teacher
        self.frames = FrameStore(capacity, EXPERT_VIEW.frame_shape)
        self.played: list[tuple[int, torch.Tensor]] = []
        self.times = np.zeros(0, int)
        self.logits = torch.zeros(0, len(game.action_names))

    def add(self, seed: int, executed: torch.Tensor, seen: "_Seen") -> None:
        self.played.append((seed, executed))
        self.frames.write(len(self.times), np.stack(seen.frames))
        self.times = np.r_[self.times, np.arange(len(executed))]
        logits = torch.tensor(self.teacher.scores(np.stack(seen.teacher_states)))
        self.logits = torch.cat([self.logits, logits])

    def state_dict(self) -> Any:
        return self.played

    def load_state_dict(self, played: Any) -> None:
        for seed, executed in played:
            seen = _Seen(self.teacher)
            self.game.reset(seed)
            for action in executed.tolist():
                seen(self.game)
                self.game.step(action)
            self.add(seed, executed, seen)


class _Seen:
    """One episode through the student's eyes and the teacher's."""

    def __init__(self, teacher: Policy) -> None:
        self.view = teacher.view
        self.frames: list[np.ndarray] = []
        self.teacher_states: list[np.ndarray] = []

    def __call__(self, game: Game) -> None:
        self.frames.append(EXPERT_VIEW.shrink(game.frame()))
        before = self.teacher_states[-1] if self.teacher_states else None
        self.teacher_states.append(self.view.observe(game, before))


@dataclass(frozen=True)
class TeacherPolicy:
    """A network from ``train_teacher``, as a policy."""

    network: nn.Module
    game: str
    view = TeacherView()

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions) for pairs of RAM, (batch, 2, 128)."""
        with torch.no_grad():
            return self.network(torch.tensor(self.view.features(self.game, states))).numpy()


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
    lessons = _Lessons(games[0], teacher, config.rounds * config.episodes * config.max_steps)
    parts: dict[str, Any] = {"student": student, "optimiser": optimiser, "lessons": lessons}
    for round_ in checkpoint.loop(config.rounds, "DAgger", **parts):
        generator = epoch_generator(seed, round_)
        player = teacher if round_ < config.teacher_rounds else NetworkPolicy(student, EXPERT_VIEW)
        seeds = generator.integers(2**31, size=config.episodes).tolist()
        watchers = [_Seen(teacher) for _ in seeds]
        episodes = play_together(
            games, player, protocol, seeds, max_steps=config.max_steps, watchers=watchers
        )
        for episode, seen in zip(episodes, watchers, strict=True):
            lessons.add(episode.seed, torch.tensor(episode.executed), seen)
        states = States(lessons.frames, stack_indices(lessons.times, 4), EXPERT_VIEW)
        if round_ == 0:
            student.background.copy_(torch.tensor(np.median(states[::20, -1:], axis=0)))

        agreement = 0.0
        for update in range(config.updates):
            done = (round_ + update / config.updates) / config.rounds
            optimiser.param_groups[0]["lr"] = config.learning_rate * min(1, 2 * (1 - done))
            batch = generator.integers(len(states), size=config.batch_size)
            logits, wanted = student(torch.from_numpy(states[batch])), lessons.logits[batch]
            loss = functional.cross_entropy(logits, wanted.softmax(dim=1))
            take_step(optimiser, loss)
            agreement += float((logits.argmax(1) == wanted.argmax(1)).float().mean())
        score = float(np.mean([episode.score for episode in episodes]))
        checkpoint.log(score=score, agreement=agreement / config.updates, loss=loss.detach())
    return student.eval()
