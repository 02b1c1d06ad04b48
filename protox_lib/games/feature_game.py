"""A Gymnasium environment whose observations are named numbers. Nothing is rendered."""

import re
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from protox_lib.games import environments
from protox_lib.games.gym_game import GymGame
from protox_lib.games.wrapped import layers_of
from protox_lib.runtime.errors import ProtoxError, describe

MAX_FEATURES = 512


def _each(parts: str, *kinds: str) -> list[str]:
    return [f"{part} {kind}" for part in parts.split(", ") for kind in kinds]


def _body(joints: str) -> tuple[list[str], list[str]]:
    """MuJoCo's planar bodies list their angles and then their speeds."""
    places = ["height", *_each(f"torso, {joints}", "angle")]
    speeds = ["forward speed", "upward speed", *_each(f"torso, {joints}", "spin")]
    return places + speeds, _each(joints, "torque")


_LANDER = ["x", "y", "x speed", "y speed", "angle", "spin", *_each("left, right", "leg down")]
# The features and the actions of Gymnasium's own tasks, by the name in their ids.
NAMES: dict[str, tuple[list[str], list[str]]] = {
    "CartPole": (["cart place", "cart speed", "pole angle", "pole spin"], ["left", "right"]),
    "MountainCar": (["place", "speed"], ["left", "coast", "right"]),
    "MountainCarContinuous": (["place", "speed"], ["force"]),
    "Pendulum": (["cosine of angle", "sine of angle", "spin"], ["torque"]),
    "Acrobot": (
        _each("upper, lower", "cosine", "sine") + _each("upper, lower", "spin"),
        ["torque -1", "torque 0", "torque +1"],
    ),
    "LunarLander": (_LANDER, ["nothing", "left engine", "main engine", "right engine"]),
    "LunarLanderContinuous": (_LANDER, ["main engine", "side engines"]),
    "BipedalWalker": (
        ["hull angle", "hull spin", "x speed", "y speed"]
        + _each("first, second", "hip angle", "hip spin", "knee angle", "knee spin", "foot down")
        + [f"lidar {ray}" for ray in range(10)],
        _each("first, second", "hip torque", "knee torque"),
    ),
    "Hopper": _body("thigh, leg, foot"),
    "Walker2d": _body("right thigh, right leg, right foot, left thigh, left leg, left foot"),
    "HalfCheetah": _body("back thigh, back shin, back foot, front thigh, front shin, front foot"),
}


def is_gym_id(name: str) -> bool:
    """Whether a name is Gymnasium's, as ``LunarLander-v3`` is, and not one of our games'."""
    return re.search(r"-v\d+$", name) is not None


def is_vector(env: gym.Env) -> bool:
    """Whether an environment's observations are few enough numbers to be features."""
    seen = getattr(env, "observation_space", None)
    return seen is not None and seen.is_np_flattenable and gym.spaces.flatdim(seen) <= MAX_FEATURES


def make_env(name: str) -> gym.Env:
    """The environment with an id."""
    try:
        return gym.make(name)
    except (gym.error.Error, ImportError) as error:
        raise ProtoxError(
            f"Gymnasium cannot make {name!r}: {describe(error)} Box2D and MuJoCo come with "
            "protox-lib's 'control' extra."
        ) from error


def numbered(space: Any, name: str = "") -> list[str]:
    """A name for each number of a flattened observation. A dict's keys are used."""
    if isinstance(space, gym.spaces.Dict):
        return [each for key in space for each in numbered(space[key], f"{name} {key}".strip())]
    count = gym.spaces.flatdim(space)
    return [name] if name and count == 1 else [f"{name or 'feature'} {k}" for k in range(count)]


class FeatureGame(GymGame):
    """Its features are the observation that the agent is given, flattened."""

    def __init__(
        self,
        env: gym.Env,
        action_names: Sequence[str] | None = None,
        feature_names: Sequence[str] | None = None,
    ) -> None:
        self.space = environments.check_env(env, renders=False, numbers=True)
        self._layers, self.layer, self.wrappers, self.rendered = layers_of(env)[0], None, [], True
        self.env, self.name = env, env.spec.id if env.spec else type(env.unwrapped).__name__
        seen: Any = getattr(env, "observation_space", None)
        if not is_vector(env):
            raise ProtoxError(
                f"{self.name} observes {seen}, and at most {MAX_FEATURES} numbers can be features. "
                "For pictures, name an Atari game in lower case, as in `protox run pong`, or give "
                'explain_agent an environment with render_mode="rgb_array" and discrete actions.'
            )
        known, controls = NAMES.get(env.spec.name if env.spec else "", ([], []))
        own = numbered(seen)  # a wrapper that changes the observation leaves the known names wrong
        plain = seen == env.unwrapped.observation_space and len(known) == len(own)
        self.feature_names = tuple(feature_names or (known if plain else own))
        if len(self.feature_names) != len(own):
            raise ProtoxError(
                f"There are {len(self.feature_names)} names for the {len(own)} features of "
                f"{self.name}. Give one for each."
            )
        if self.space == env.unwrapped.action_space:
            fits = len(controls) == gym.spaces.flatdim(self.space)
            action_names = action_names or (controls if fits else None)
        self.action_names = environments.name_actions(env, action_names)
        if isinstance(self.space, gym.spaces.Box):
            low, high = (tuple(side.ravel().tolist()) for side in (self.space.low, self.space.high))
            self.limits = low, high

    def features(self) -> np.ndarray:
        return np.asarray(gym.spaces.flatten(self.env.observation_space, self.observation))
