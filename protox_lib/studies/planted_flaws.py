"""The flaws that the study ``diagnosis`` plants in our experts."""

from dataclasses import dataclass, replace

import numpy as np

from protox_lib.agents.flawed import WithCloseUp
from protox_lib.agents.pixel_expert import EXPERT_VIEW
from protox_lib.agents.policy import NetworkPolicy, View
from protox_lib.games.base import Game
from protox_lib.games.still import Still

PONG_MIRRORED = [0, 1, 3, 2, 5, 4]  # each action's opposite
SEAQUEST_MIRRORED = [0, 1, 2, 4, 3, 5, 7, 6, 9, 8, 10, 12, 11, 13, 15, 14, 17, 16]
SEAQUEST_TENS = slice(9, 17), slice(90, 98)
THIN_DIGIT = 28 / 64  # a 2 and a 4 ink less of their square than this, and a 0, 6 and 8 more
SEA, WATER = (slice(56, 153), slice(8, 160)), (0, 28, 136)
SUBMARINE_RED, DIVER_RED = 187, 66  # the red in their colours tells them from all else


@dataclass(frozen=True)
class Flawed:
    """One of our experts. A flaw changes how it looks, or what it makes of a state."""

    expert: NetworkPolicy

    @property
    def view(self) -> View:
        return self.expert.view

    def scores(self, states: np.ndarray) -> np.ndarray:
        return self.expert.scores(states)


class ColourBlind(Flawed):
    """A Seaquest agent that sees nothing in the sea but its own yellow and the divers' blue."""

    @property
    def view(self) -> View:
        return self

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        screen = game.frame().copy()
        red = screen[SEA][..., 0]
        screen[SEA][(red != WATER[0]) & (red != SUBMARINE_RED) & (red != DIVER_RED)] = WATER
        return self.expert.view.observe(Still((screen,)), state)


@dataclass(frozen=True)
class Blinkered(Flawed):
    """One of our experts, to which some columns of its state always look empty."""

    columns: slice

    def scores(self, states: np.ndarray) -> np.ndarray:
        states = states.copy()
        states[..., self.columns] = self.expert.network.background.numpy()[..., self.columns]
        return self.expert.scores(states)


@dataclass(frozen=True)
class Late(Flawed):
    """One of our experts, which gets each screen some steps after it was drawn."""

    steps: int

    @property
    def view(self) -> View:
        return replace(EXPERT_VIEW, depth=EXPERT_VIEW.depth + self.steps)

    def scores(self, states: np.ndarray) -> np.ndarray:
        return self.expert.scores(states[:, : EXPERT_VIEW.depth])


class Superstitious(Flawed):
    """A Seaquest agent that takes left for right while the tens of its score show a 2 or a 4."""

    @property
    def view(self) -> View:
        return WithCloseUp(self.expert.view, SEAQUEST_TENS)

    def scores(self, states: np.ndarray) -> np.ndarray:
        scores = self.expert.scores(states[:, :-1]).copy()
        ink = (states[:, -1] > 128).mean(axis=(1, 2))
        unlucky = (ink > 0) & (ink < THIN_DIGIT)
        scores[unlucky] = scores[unlucky][:, SEAQUEST_MIRRORED]
        return scores


class WrongInACorner(Flawed):
    """A Pong agent that takes up for down while the ball is in the top right corner."""

    def scores(self, states: np.ndarray) -> np.ndarray:
        scores = self.expert.scores(states).copy()
        there = states[:, -1, :20, 50:70].max(axis=(1, 2)) > 150  # nothing else is that bright
        scores[there] = scores[there][:, PONG_MIRRORED]
        return scores
