"""Agents with a memory, which must be shown an episode from its start."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from protox_lib.agents.policy import View
from protox_lib.games.base import Game

Scorer = Callable[[Any], np.ndarray]  # one episode's function, from an observation to scores


@dataclass(frozen=True, eq=False)
class RecurrentState:
    """What the agent saw at one step, its scores, and the episode's function, which goes on."""

    seen: np.ndarray
    scores: np.ndarray
    scorer: Scorer


@dataclass(frozen=True, eq=False)
class RecurrentPolicy:
    """A policy that decides as it looks, and so is its own view.

    Looking moves its memory on for good: each state can be followed only once.

    Attributes:
        begin: Gives a new episode's function.
        inner: How the screen becomes that function's input.
    """

    begin: Callable[[], Scorer]
    inner: View
    remembers = True

    @property
    def view(self) -> View:
        return self

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Show the game to this episode's function."""
        seen = self.inner.observe(game, None if state is None else state[0].seen)
        scorer = self.begin() if state is None else state[0].scorer
        return np.array([RecurrentState(seen, scorer(seen), scorer)])

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions)."""
        return np.array([state[0].scores for state in states])


def begin_lstm(network: nn.Sequential) -> Scorer:
    """One episode's function, for a network with an LSTM among its layers. It starts at zero."""
    hidden = None

    @torch.no_grad()
    def score(seen: np.ndarray) -> np.ndarray:
        nonlocal hidden
        x = torch.tensor(seen[None])
        for layer in network:
            x, hidden = layer(x, hidden) if isinstance(layer, nn.LSTM) else (layer(x), hidden)
        return x[0].numpy()

    return score
