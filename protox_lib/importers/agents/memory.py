"""Agents with a memory, which must be shown an episode from its start."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from protox_lib.agents.policy import View
from protox_lib.games.base import Game
from protox_lib.importers.agents.layers import Input

Mind = Callable[[np.ndarray], np.ndarray]  # one episode's function, from an input to scores


class Thought(NamedTuple):
    """What the agent saw at one step, what it made of that, and the function that will go on."""

    seen: Any
    scores: np.ndarray | None
    mind: Any


def as_state(anything: Any) -> np.ndarray:
    """An array of one object, which stacks into a batch as any other state does."""
    state = np.empty(1, object)
    state[0] = anything
    return state


@dataclass(frozen=True, eq=False)
class Remembering:
    """A policy that decides as it looks, and so is its own view.

    Looking moves its memory on for good: each state can be followed only once.

    Attributes:
        begin: Gives a new episode's function.
        inner: How the screen becomes that function's input.
    """

    begin: Callable[[], Mind]
    inner: View
    remembers = True

    @property
    def view(self) -> View:
        return self

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Show the game to this episode's function."""
        seen = self.inner.observe(game, None if state is None else state[0].seen)
        mind = self.begin() if state is None else state[0].mind
        return as_state(Thought(seen, mind(seen), mind))

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions)."""
        return np.array([state[0].scores for state in states])


class Recurrent(nn.Module):
    """A network with an LSTM between its ``body`` and its ``head``."""

    def __init__(self, body: nn.Module, lstm: nn.LSTM, head: nn.Module) -> None:
        super().__init__()
        self.body, self.lstm, self.head = body, lstm, head

    def begin(self, *, scale: bool) -> Mind:
        """One episode's function. Its memory starts as zeros."""
        memory, prepare = None, Input(scale=scale)

        @torch.no_grad()
        def mind(seen: np.ndarray) -> np.ndarray:
            nonlocal memory
            output, memory = self.lstm(self.body(prepare(torch.tensor(seen[None]))), memory)
            return self.head(output)[0].numpy()

        return mind
