"""How to get under the wrappers of a Gymnasium environment.

An environment is a stack of wrappers. The *raw screen* is the observation of the lowest layer that
observes a picture. To learn what the agent would have been given for another screen, we copy the
wrappers above that layer, and play the changed screens to the copies.
"""

import copy
from collections import deque
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from protox_lib.games.still import Still

SMALLEST = 16  # pixels a side. A smaller array of bytes is a table of symbols, as in MiniGrid
# These change no observation, and a copy of them would check, count or write files for nothing.
ONLOOKERS = (
    "PassiveEnvChecker",
    "OrderEnforcing",
    "Monitor",
    "RecordEpisodeStatistics",
    "RecordVideo",
)


class Tape(NamedTuple):
    """What happened under the wrappers in one step, besides the screens."""

    observation: Any  # what came out at the top
    masks: np.ndarray | None
    action: Any
    restarted: bool  # whether a wrapper then ended its episode, and began the next
    infos: tuple[dict[str, Any], ...] = ()
    random: np.random.Generator | None = None  # from which wrappers draw, as for an idle start


def is_picture(space: Any) -> bool:
    """Whether a space holds one grey or RGB picture, with its channels last or first."""
    if not isinstance(space, gym.spaces.Box) or space.dtype != np.uint8:
        return False
    sides = [side for side in space.shape if side not in (1, 3)]
    return len(sides) == 2 and len(space.shape) <= 3 and min(sides) >= SMALLEST


def layers_of(env: gym.Env) -> tuple[list[Any], int | None]:
    """The layers that matter, lowest first, and which is the lowest that observes a picture."""
    layers: list[Any] = [env]
    while isinstance(layers[0], gym.Wrapper):
        layers.insert(0, layers[0].env)
    layers = [layer for layer in layers if type(layer).__name__ not in ONLOOKERS]
    seeing = [is_picture(getattr(layer, "observation_space", None)) for layer in layers]
    return layers, seeing.index(True) if any(seeing) else None


def frozen(layer: Any) -> Any:
    """Statistics from training must not drift with our play, of which some is random."""
    if isinstance(layer, gym.wrappers.NormalizeObservation) and layer.obs_rms.count > 1:
        layer = copy.copy(layer)
        layer.update_running_mean = False
    return layer


def restacked(wrappers: list[gym.Wrapper], bottom: gym.Env) -> list[Any]:
    """``bottom``, and on it copies of some wrappers, each with buffers of its own."""
    stack: list[Any] = [bottom]
    for wrapper in wrappers:
        twin = copy.copy(wrapper)
        for name, value in vars(wrapper).items():
            if isinstance(value, np.ndarray | deque | list):
                vars(twin)[name] = copy.deepcopy(value)
        twin.env = stack[-1]
        stack.append(twin)
    return stack


def as_screen(observation: np.ndarray) -> np.ndarray:
    """A picture as a new RGB array, (height, width, 3)."""
    picture = np.asarray(observation)
    if picture.ndim == 3 and picture.shape[0] in (1, 3):
        picture = picture.transpose(1, 2, 0)
    picture = np.atleast_3d(picture)
    return picture.repeat(3, axis=2) if picture.shape[2] == 1 else picture.copy()


class Unnoticed(gym.Wrapper):
    """A layer of ours, through which the wrapper above still finds whatever it expects below."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.env, name)


class Scorekeeper(Unnoticed):
    """Lies under every wrapper, where the rewards and the end are the game's own.

    Once the game has ``begun``, a wrapper that resets it finds it as it was.
    """

    def __init__(self, env: gym.Env, seed: int) -> None:
        super().__init__(env)
        self.first_seed, self.reward, self.over, self.begun = seed, 0.0, False, False
        self.last: Any = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if not self.begun:
            observation, info = self.env.reset(seed=self.first_seed)
            self.last, self.over = (observation, info), False
        return self.last

    def step(self, action: Any) -> Any:
        if self.last is None:  # a wrapper that was left between two lives skips the reset
            self.reset()
        observation, reward, ended, cut, info = self.env.step(action)
        self.last, self.reward = (observation, info), self.reward + float(reward)
        self.over |= bool(ended or cut)
        return observation, reward, ended, cut, info


class Tap(Unnoticed):
    """Notes each screen that passes through it."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.passed: list[tuple[np.ndarray, dict[str, Any]]] = []
        self.random: np.random.Generator | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        answer = self.env.reset(seed=seed, options=options)
        self.random = self.random or copy.deepcopy(self.unwrapped.np_random)
        self.passed.append((as_screen(answer[0]), dict(answer[-1])))
        return answer

    def step(self, action: Any) -> Any:
        answer = self.env.step(action)
        self.passed.append((as_screen(answer[0]), dict(answer[-1])))
        return answer

    def take(self) -> tuple[Any, ...]:
        """The screens and the infos since the last call, and the generator at any reset."""
        taken = *zip(*self.passed, strict=True), self.random
        self.passed, self.random = [], None
        return taken


class Playback(gym.Env):
    """Gives a still's screens one by one, whatever is played, and then repeats the last."""

    def __init__(self, layer: gym.Env, still: Still) -> None:
        self.observation_space, self.action_space = layer.observation_space, layer.action_space
        self.still, self.at, self.random = still, -1, still.extra.random

    @property
    def ale(self) -> "Playback":
        """Atari's wrappers go behind the environment's back, and ask the emulator itself."""
        return self

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if self.random:
            self.np_random, self.random = copy.deepcopy(self.random), None
        return self.step(None)[::4]

    def step(self, action: Any) -> Any:
        self.at = min(self.at + 1, len(self.still.screens) - 1)
        screen, shape = self.still.screens[self.at], self.observation_space.shape or ()
        if 3 not in shape:
            screen = screen[..., 0].reshape(shape)
        elif shape[0] == 3:
            screen = screen.transpose(2, 0, 1)
        return screen.copy(), 0.0, False, False, dict(self.still.extra.infos[self.at])

    def lives(self) -> int:
        return self.still.extra.infos[self.at].get("lives", 0)

    def getScreenRGB(self, buffer: np.ndarray) -> None:
        buffer[:] = self.still.screens[self.at]

    def getScreenGrayscale(self, buffer: np.ndarray) -> None:
        screen = self.still.screens[self.at]
        in_colour = 3 in (self.observation_space.shape or ())
        buffer[:] = np.round(screen @ [0.2989, 0.5870, 0.1140]) if in_colour else screen[..., 0]


def shown(
    layer: gym.Env, wrappers: list[gym.Wrapper], still: Still, *, first: bool
) -> tuple[Any, list[Any]]:
    """What some wrappers make of a still, and copies of them that have taken it in."""
    stack, tape = restacked(wrappers, Playback(layer, still)), still.extra
    answer = stack[-1].reset() if first else stack[-1].step(tape.action)
    if tape.restarted and not first:
        answer = stack[-1].reset()
    return copy.deepcopy(answer[0]), stack[1:]
