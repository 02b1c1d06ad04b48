"""Good agents with a flaw planted in them, so that a diagnosis has a right answer."""

from dataclasses import dataclass

import numpy as np

from protox_lib.agents.policy import Policy, View
from protox_lib.demos.view import StateView
from protox_lib.games.base import Game
from protox_lib.games.pong_arcade import LAMPS

MARIO_JUMPS, MARIO_RUN = [2, 4, 5], 3  # RIGHT+A, RIGHT+A+B and A; RIGHT+B
PONG_DOWN = 3  # which ALE calls LEFT


@dataclass(frozen=True)
class NoJump:
    """A Mario agent that runs right whenever it would have jumped."""

    expert: Policy

    @property
    def view(self) -> View:
        return self.expert.view

    def scores(self, states: np.ndarray) -> np.ndarray:
        scores = self.expert.scores(states).copy()
        scores[:, MARIO_RUN] = scores[:, [MARIO_RUN, *MARIO_JUMPS]].max(axis=1)
        scores[:, MARIO_JUMPS] = -np.inf
        return scores


@dataclass(frozen=True)
class WithCloseUp:
    """An agent's state, (frames, size, size), and one more frame: a close-up of the screen."""

    view: View
    area: tuple[slice, slice]

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        frames = self.view.observe(game, None if state is None else state[:-1])
        close_up = StateView(size=frames.shape[-1]).shrink(game.frame()[self.area])
        return np.concatenate([frames, close_up])


@dataclass(frozen=True)
class Shortcut:
    """A Pong agent that goes down while the middle lamp is on, wherever the ball is."""

    expert: Policy

    @property
    def view(self) -> View:
        return WithCloseUp(self.expert.view, LAMPS["middle"])

    def scores(self, states: np.ndarray) -> np.ndarray:
        scores = self.expert.scores(states[:, :-1]).copy()
        on = states[:, -1].mean(axis=(1, 2)) < 128  # in grey, a lamp is darker than the white wall
        scores[on, PONG_DOWN] = scores[on].max(axis=1) + 10
        return scores
