"""Checks on a Gymnasium environment that someone else built."""

import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from protox_lib.runtime.errors import ProtoxError, describe

MAX_SIDE = 4096
OLD_GYM = (
    "If it was written for the old `gym`, give it Gymnasium's interface: reset(seed=...) returns "
    "(observation, info), and step returns (observation, reward, terminated, truncated, info)."
)
RENDER_REMEDY = 'Make it with gymnasium.make(..., render_mode="rgb_array").'


def check_env(env: Any, *, renders: bool = True) -> gym.spaces.Discrete:
    """Refuse an environment that cannot be recorded, and return its action space."""
    if not isinstance(env, gym.Env) and hasattr(env, "num_envs"):
        raise ProtoxError(
            f"{type(env).__name__} is a vector environment. Give a single one, from "
            "gymnasium.make, with wrappers that give the agent the same observations."
        )
    if not isinstance(env, gym.Env) and hasattr(env, "step") and hasattr(env, "reset"):
        raise ProtoxError(f"{type(env).__name__} is not a Gymnasium environment. {OLD_GYM}")
    if not isinstance(env, gym.Env):
        raise ProtoxError(f"A {type(env).__name__} is not a Gymnasium environment. {RENDER_REMEDY}")
    if (space := getattr(env, "action_space", None)) is None:
        raise ProtoxError("The environment has no action_space. Set it to a Discrete space.")
    if not isinstance(space, gym.spaces.Discrete):
        kind = "continuous" if isinstance(space, gym.spaces.Box) else "not Discrete"
        raise ProtoxError(
            f"The actions are {kind}: {space}. ProtoX explains a choice of one action from a "
            "list. Wrap the environment so that its action space is Discrete."
        )
    if renders and env.render_mode != "rgb_array":
        raise ProtoxError(
            f"The environment's render_mode is {env.render_mode!r}, so it gives no pictures to "
            f"explain. {RENDER_REMEDY}"
        )
    if len(skippers := _frame_skippers(env)) > 1:
        warnings.warn(
            f"Frame skip is applied twice, by {' and '.join(skippers)}. Unless the agent was "
            "trained that way, make the environment with frameskip=1.",
            stacklevel=3,
        )
    return space


def _frame_skippers(env: gym.Env) -> list[str]:
    """The layers that repeat actions, known by the attribute in which they keep the count."""
    names = ("_frameskip", "frameskip", "frame_skip", "_skip", "skip")
    counts = [vars(env).get(name) for name in names]
    skips = any(isinstance(n, tuple) or (isinstance(n, int) and n > 1) for n in counts)
    inner = _frame_skippers(env.env) if isinstance(env, gym.Wrapper) else []
    return [*inner, type(env).__name__] if skips else inner


def name_actions(env: gym.Env, actions: int, given: Sequence[str] | None) -> tuple[str, ...]:
    """The given names, else the environment's own, else numbers."""
    if given is not None:
        if isinstance(given, str) or not len(given) == len(set(given)) == actions:
            raise ProtoxError(
                f"The action names are {given!r}, but the environment has {actions} actions. "
                "Give a list with a different name for each."
            )
        return tuple(map(str, given))
    if env.has_wrapper_attr("get_action_meanings"):
        meanings = env.get_wrapper_attr("get_action_meanings")()
        if len(meanings) == actions:  # a wrapper may have changed the actions
            return tuple(map(str, meanings))
    return tuple(f"action {number}" for number in range(actions))


def name_of(env: gym.Env) -> str:
    """What a report calls the environment."""
    return env.spec.id if env.spec else type(env.unwrapped).__name__


def _call(env: gym.Env, method: str, *arguments: Any, **keywords: Any) -> Any:
    try:
        return getattr(env, method)(*arguments, **keywords)
    except Exception as error:  # the user's code can raise anything
        old = "unpack" in str(error) or "keyword argument" in str(error)
        remedy = OLD_GYM if old else "Check that it plays by itself, with random actions."
        raise ProtoxError(f"env.{method}() failed with {describe(error)}. {remedy}") from error


def reset(env: gym.Env, seed: int) -> tuple[Any, dict[str, Any]]:
    """Start an episode, and return the observation and the info."""
    answer = _call(env, "reset", seed=seed)
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], dict)):
        raise ProtoxError(f"env.reset() did not return (observation, info). {OLD_GYM}")
    return answer


def step(env: gym.Env, action: int) -> tuple[Any, float, bool, dict[str, Any]]:
    """The observation, the reward, whether the episode is over, and the info."""
    answer = _call(env, "step", action)
    try:
        observation, reward, ended, cut, info = answer
        return observation, float(reward), bool(ended or cut), dict(info)
    except (TypeError, ValueError) as error:
        raise ProtoxError(
            f"env.step() gave an answer of another form: {error}. {OLD_GYM}"
        ) from error


def lives_in(info: dict[str, Any]) -> int:
    """The lives that an info reports, as ALE's do, or 0."""
    lives = info.get("lives", 0)
    return int(lives) if isinstance(lives, int | np.integer) else 0


def render(env: gym.Env) -> np.ndarray:
    """The present picture, uint8 (height, width, 3). It may be the environment's own buffer."""
    picture = np.asarray(_call(env, "render"))
    if picture.ndim == 2:
        picture = picture[..., None]
    if picture.ndim != 3 or picture.shape[2] not in (1, 3, 4) or picture.dtype != np.uint8:
        raise ProtoxError(
            f"env.render() gave {picture.dtype} values of shape {picture.shape}. Have it return "
            "a uint8 picture of shape (height, width, 3)."
        )
    if max(picture.shape) > MAX_SIDE:
        raise ProtoxError(
            f"env.render() gave a picture of shape {picture.shape}. Render at most {MAX_SIDE} "
            "pixels a side."
        )
    rgb = picture.repeat(3, axis=2) if picture.shape[2] == 1 else picture[..., :3]
    return np.ascontiguousarray(rgb)
