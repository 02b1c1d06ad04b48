"""A Gymnasium environment and its agent, as a game and a policy that can be questioned."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from protox_lib.agents.policy import View
from protox_lib.games import environments
from protox_lib.games.base import Game
from protox_lib.games.still import Still
from protox_lib.games.wrapped import Tap, Tape, layers_of, restacked, shown
from protox_lib.importers.agents.gym_agents import begin, is_recurrent
from protox_lib.importers.agents.memory import Thought, as_state
from protox_lib.runtime.errors import ProtoxError


class GymGame(Game):
    """Its frame is the raw screen, or what it renders if no layer observes a picture."""

    emulator = f"gymnasium {gym.__version__}"

    def __init__(self, env: gym.Env, action_names: Sequence[str] | None = None) -> None:
        self.layer, self.wrappers = layers_of(env)
        self.space = environments.check_env(env, renders=self.layer is None)
        self.action_names = environments.name_actions(env, int(self.space.n), action_names)
        self.env, self.name = env, environments.name_of(env)

    def reset(self, seed: int) -> None:
        self._tap = None if self.layer is None else Tap(self.layer)
        self._top = restacked(self.wrappers, self._tap)[-1] if self._tap else self.env
        self._note(int(self.space.start), *environments.reset(self._top, seed))

    def step(self, action: int) -> tuple[float, bool]:
        action += int(self.space.start)
        observation, reward, over, info = environments.step(self._top, action)
        self._note(action, observation, info)
        return reward, over

    def _note(self, action: int, observation: Any, info: dict[str, Any]) -> None:
        tape = Tape(action, copy.deepcopy(observation))
        if self._tap:
            screens, infos = zip(*self._tap.passed, strict=True)
            tape, self._tap.passed = tape._replace(infos=infos, random=self._tap.random), []
        else:
            screens = (environments.render(self.env).copy(),)
        self._still = Still(screens, lives_left=environments.lives_in(info), extra=tape)

    def still(self) -> Still:
        """The game as it is now."""
        return self._still

    def frame(self) -> np.ndarray:
        return self._still.frame()

    def lives(self) -> int:
        return self._still.lives()

    def check_copies(self, steps: int = 24) -> None:
        """Refuse wrappers whose copies do not give the observations that they gave themselves."""
        self.reset(0)
        wrappers = self.wrappers
        for time in range(steps if self.layer else 0):
            assert self.layer
            try:
                seen, wrappers = shown(self.layer, wrappers, self._still, first=time == 0)
                np.testing.assert_equal(seen, self._still.extra.observation)
            except Exception as error:  # a wrapper may ask the real environment for anything
                names = ", ".join(type(wrapper).__name__ for wrapper in self.wrappers)
                raise ProtoxError(
                    f"The screen cannot be changed under these wrappers ({names}): given the same "
                    f"screens, copies of them make another observation at step {time}. One is "
                    "random, or reads more than the screen. Leave it out, or do its work inside "
                    "the agent's function."
                ) from error
            if self.step(time % len(self.action_names))[1]:
                break


@dataclass(frozen=True, eq=False)
class GymPolicy:
    """An agent behind a game's wrappers. A state holds copies of them, and what they gave."""

    game: GymGame
    agent: Any
    memory: bool = False

    @property
    def remembers(self) -> bool:
        """Whether a state can be followed only once."""
        return self.memory or is_recurrent(self.agent)

    @property
    def view(self) -> View:
        return self

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Pass the screen through copies of the wrappers."""
        still = game.still() if isinstance(game, GymGame) else game
        assert isinstance(still, Still)
        if state is None:
            wrappers = self.game.wrappers
            mind = begin(self.agent, self.game.space, memory=self.memory)
        else:
            wrappers, mind = state[0].mind
        seen = still.extra.observation
        if self.game.layer:
            seen, wrappers = shown(self.game.layer, wrappers, still, first=state is None)
        # A memory must take in every screen. Any other agent is asked only when it has to be.
        scores = mind(copy.deepcopy(seen)) if self.remembers else None
        return as_state(Thought(seen, scores, (wrappers, mind)))

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions)."""
        thoughts = (state[0] for state in states)
        return np.array(
            [t.scores if self.remembers else t.mind[1](copy.deepcopy(t.seen)) for t in thoughts]
        )
