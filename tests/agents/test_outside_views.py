"""Each view against the real wrappers that it stands in for, pixel for pixel."""

import ale_py
import cv2
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from stable_baselines3.common.atari_wrappers import AtariWrapper, MaxAndSkipEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

from protox_lib.games.catalogue import make_game
from protox_lib.importers.agents import AgentOptions
from protox_lib.importers.agents.fire_reset import FireReset
from protox_lib.importers.agents.screen import WRAPPERS
from protox_lib.runtime.errors import ProtoxError

gym.register_envs(ale_py)


class StartLike(gym.Wrapper):
    """Starts each episode from the emulator state that ``game`` is in now."""

    def __init__(self, game):
        super().__init__(gym.make(f"{game.name.title()}NoFrameskip-v4"))
        self.start, self.picture = game.ale.cloneState(include_rng=True), game.frame()

    def reset(self, **options):
        _, info = self.env.reset(**options)
        self.unwrapped.ale.restoreState(self.start)
        return self.picture, info


def cleanrl(env, grey):
    env = wrappers.ResizeObservation(MaxAndSkipEnv(env, 4), (84, 84))
    return wrappers.FrameStackObservation(grey(env), 4)


def grey_of_gymnasium_029(env):
    space = gym.spaces.Box(0, 255, (84, 84), np.uint8)
    return wrappers.TransformObservation(env, lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2GRAY), space)


def gymnasium(env):
    return wrappers.FrameStackObservation(wrappers.AtariPreprocessing(env, noop_max=0), 4)


@pytest.mark.parametrize(
    "name, wrap, first",
    [
        ("cleanrl", lambda env: cleanrl(env, grey_of_gymnasium_029), 0),
        ("cleanrl-gymnasium1", lambda env: cleanrl(env, wrappers.GrayscaleObservation), 0),
        ("gymnasium", gymnasium, 4),  # its first frame bypasses StartLike's picture
    ],
)
def test_view_equals_the_gymnasium_wrappers(name, wrap, first):
    game = make_game("seaquest")
    env = wrap(StartLike(game))
    theirs, ours = env.reset()[0], None
    for step, action in enumerate(np.random.default_rng(0).integers(18, size=60)):
        ours = WRAPPERS[name].observe(game, ours)
        if step >= first:
            np.testing.assert_array_equal(ours, theirs)
        game.step(action)
        theirs = env.step(action)[0]


class StandsStill:
    view = WRAPPERS["sb3"]

    def scores(self, states):
        return np.tile(np.float32([1, 0, 0, 0]), (len(states), 1))


def test_sb3_view_and_fire_equal_the_real_wrappers_across_lost_lives():
    game, policy = make_game("breakout"), FireReset(StandsStill())
    env = VecFrameStack(DummyVecEnv([lambda: AtariWrapper(StartLike(game), noop_max=0)]), 4)
    theirs, state, played = env.reset(), None, []
    while game.ale.lives() != 2 and len(played) < 400:
        state = policy.view.observe(game, state)
        played.append(int(policy.scores(state[None]).argmax()))
        if state["due"] == 3:
            np.testing.assert_array_equal(state["seen"], theirs[0].transpose(2, 0, 1))
            theirs = env.step(np.array([0]))[0]
        game.step(played[-1])
    assert game.ale.lives() == 2
    assert [action for action in played if action] == [1, 2] * 3


def test_options_change_the_view():
    game = make_game("pong")
    options = AgentOptions(
        wrappers="sb3", crop=(34, 16, 0, 0), size=(40, 80), colour=True, stack=2, max_pool=False
    )
    state = options.view().observe(game, None)
    small = cv2.resize(game.frame()[34:194], (80, 40), interpolation=cv2.INTER_AREA)
    np.testing.assert_array_equal(state, [np.zeros_like(small), small])
    with pytest.raises(ProtoxError, match="leaves nothing"):
        AgentOptions(crop=(200, 10, 0, 0)).view().observe(game, None)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"wrappers": "rllib"}, "one of sb3"),
        ({"padding": "ones"}, "zero or repeat"),
        ({"size": 84}, "a height and a width"),
        ({"size": (84, 100_000)}, "from 1 to 512"),
        ({"stack": 0}, "--agent-stack"),
        ({"crop": (-1, 0, 0, 0)}, "--agent-crop"),
        ({"wrappers": "ram", "stack": 4}, "sees no screen"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(ProtoxError, match=message):
        AgentOptions(**options)
