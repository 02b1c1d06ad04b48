"""Starting the game for an agent that never had to.

In training, ``FireResetEnv`` and ``EpisodicLifeEnv`` play actions 1 (FIRE) and 2 before the agent's
first move, and 0, 1 and 2 after each lost life. An agent left without them may wait for ever for
Breakout's ball. Here they are the policy's own choices, so that a recording holds them and replays.
"""

from dataclasses import dataclass

import numpy as np

from protox_lib.agents.policy import Policy, View, remembers
from protox_lib.games.base import Game
from protox_lib.importers.agents.choices import certain_scores

NOOP, FIRE, AGENTS_TURN = 0, 1, 3


def has_fire(game: Game) -> bool:
    """Whether the wrappers would press FIRE in this game."""
    names = game.action_names
    return len(names) >= AGENTS_TURN and names[FIRE] == "FIRE"


@dataclass(frozen=True)
class FireResetView:
    """A state is a record: the agent's own state, the lives left, and the action that is due."""

    inner: View

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Count through the opening actions. The agent's stack starts afresh after them."""
        lives, earlier = game.lives(), None
        if state is None:
            due = FIRE
        elif state["due"] < AGENTS_TURN:
            due = int(state["due"]) + 1
        elif 0 < lives < state["lives"]:
            due = NOOP
        else:
            due, earlier = AGENTS_TURN, state["seen"]
        seen = self.inner.observe(game, earlier)
        record = [("seen", seen.dtype, seen.shape), ("lives", np.int32), ("due", np.int32)]
        return np.array((seen, lives, due), record)


@dataclass(frozen=True, eq=False)
class FireReset:
    """A policy that plays the opening actions, and leaves all others to ``agent``."""

    agent: Policy

    @property
    def remembers(self) -> bool:
        """Whether the agent has a memory."""
        return remembers(self.agent)

    @property
    def view(self) -> FireResetView:
        """The agent's view, with the count of opening actions."""
        return FireResetView(self.agent.view)

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions)."""
        scores = self.agent.scores(states["seen"])
        for row in np.flatnonzero(states["due"] < AGENTS_TURN):
            scores[row] = certain_scores(states["due"][row], scores.shape[1])
        return scores
