"""An Atari game in one of the Gymnasium environments that ALE registers, such as Breakout-v4."""

import gymnasium as gym
import numpy as np
from ale_py.env import AtariEnv

from protox_lib.games.base import FRAME_SKIP, Game
from protox_lib.games.catalogue import game_class
from protox_lib.games.wrapped import layers_of
from protox_lib.runtime.errors import ProtoxError


def atari_in(env_id: str, game: str) -> Game:
    """The game with all its facts, but with the environment's frame skip and sticky actions."""
    remedy = "Give one such as Breakout-v4 or ALE/Pong-v5. For any other, use explain_agent."
    try:
        made = gym.make(env_id, obs_type="ram")
    except (gym.error.Error, ImportError, TypeError) as error:
        raise ProtoxError(f"{env_id} is no Atari environment ({error}). {remedy}") from error
    (env, *wrappers), _ = layers_of(made)
    if wrappers or not isinstance(env, AtariEnv) or env.continuous:
        raise ProtoxError(f"{env_id} is not a plain Atari environment. {remedy}")
    if (rom := env._game.replace("_", "-")) != game:
        raise ProtoxError(f"{env_id} plays {rom}, not {game}. Name the same game in both places.")
    held = FRAME_SKIP if env._frameskip == 1 else 1  # the usual wrappers do the skipping then
    skip = env._frameskip * held

    class InEnvironment(game_class(game)):  # type: ignore[misc]
        def __init__(self) -> None:
            self.name, self.ale, self.action_names = game, env.ale, tuple(env.get_action_meanings())
            self.frame_skip = f"{skip[0]} to {skip[1] - 1}" if isinstance(skip, tuple) else skip
            self.sticky, self.noop_max = env.ale.getFloat("repeat_action_probability"), 0
            self.reset(0)

        def reset(self, seed: int) -> None:
            env.reset(seed=seed)
            self._screens = [self.ale.getScreenRGB()]

        def step(self, action: int) -> tuple[float, bool]:
            total, self._screens = 0.0, []
            for _ in range(held):
                _, reward, ended, cut, _ = env.step(action)
                total, self._screens = total + reward, [*self._screens, self.ale.getScreenRGB()]
            return total, ended or cut

        def frame(self) -> np.ndarray:
            return self._screens[-1]

        def previous_frame(self) -> np.ndarray:
            return self._screens[-2:][0]

    return InEnvironment()
