"""DAgger's dataset: the states that a learner saw, with the expert's logits at each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from protox_lib.agents.policy import BATCH, Policy, View
from protox_lib.baselines.viper.features import RamView
from protox_lib.demos.recording import Recording
from protox_lib.demos.replayer import replay_episode
from protox_lib.games.base import Game


@dataclass(eq=False)
class Dataset:
    """States, for a tree (steps, 4, 128), and the expert's logits, (steps, actions)."""

    states: np.ndarray
    logits: np.ndarray

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, steps: np.ndarray | slice) -> "Dataset":
        return Dataset(self.states[steps], self.logits[steps])

    @property
    def actions(self) -> np.ndarray:
        """The expert's choices, (steps,)."""
        return self.logits.argmax(axis=1)

    def extend(self, parts: Sequence["Dataset"]) -> None:
        """Add more steps."""
        self.states = np.concatenate([part.states for part in (self, *parts)])
        self.logits = np.concatenate([part.logits for part in (self, *parts)])

    def state_dict(self) -> dict[str, torch.Tensor]:
        return {name: torch.from_numpy(array) for name, array in vars(self).items()}

    def load_state_dict(self, state: dict[str, torch.Tensor]) -> None:
        vars(self).update({name: tensor.numpy() for name, tensor in state.items()})


class Labeller:
    """Watches one episode through the learner's ``view``, and has the expert label every step."""

    def __init__(self, expert: Policy, view: View, batch: int = BATCH) -> None:
        self.expert, self.view, self.batch = expert, view, batch
        self._states: list[np.ndarray] = []
        self._unlabelled: list[np.ndarray] = []  # the latest steps, through the expert's own view
        self._logits: list[np.ndarray] = []

    def __call__(self, game: Game) -> None:
        self._states.append(self.view.observe(game, self._states[-1] if self._states else None))
        seen = self.expert.view.observe(game, self._unlabelled[-1] if self._unlabelled else None)
        if len(self._unlabelled) == self.batch:
            self._logits.append(self.expert.scores(np.stack(self._unlabelled)))
            self._unlabelled = []
        self._unlabelled.append(seen)

    def dataset(self) -> Dataset:
        """The episode so far."""
        latest = self.expert.scores(np.stack(self._unlabelled))
        return Dataset(np.stack(self._states), np.concatenate([*self._logits, latest]))


def replay_lessons(recording: Recording, expert: Policy) -> Dataset:
    """Every step of a recording, in order, as a tree sees it."""
    game, parts = recording.protocol.open(recording.game), {}
    for episode in recording.episodes:
        # Without noise, many episodes are copies of each other. Replaying one of them will do.
        if (key := episode.checksums.tobytes()) not in parts:
            labeller = Labeller(expert, RamView())
            for step in replay_episode(game, episode, recording.emulator):
                labeller(step)
            parts[key] = labeller.dataset()
    dataset, *others = (parts[episode.checksums.tobytes()] for episode in recording.episodes)
    dataset.extend(others)
    return dataset
