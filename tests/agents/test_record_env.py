"""Recording any Gymnasium environment."""

import ale_py
import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.atari_wrappers import MaxAndSkipEnv
from stable_baselines3.common.vec_env import DummyVecEnv

from protox_lib.demos.view import StateView
from protox_lib.pipeline.record_env import record_env
from protox_lib.runtime.errors import ProtoxError

gym.register_envs(ale_py)


class Lamp(gym.Env):
    """Ten steps of saying whether a lamp is lit. It draws into one buffer, as emulators do."""

    observation_space = gym.spaces.Discrete(2)

    def __init__(self, shape=(30, 40, 3), first_action=0, render_mode="rgb_array"):
        self.action_space = gym.spaces.Discrete(2, start=first_action)
        self.screen, self.render_mode = np.zeros(shape, np.uint8), render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.lit = 0, int(self.np_random.integers(2))
        return self.lit, {}

    def step(self, action):
        reward = action - self.action_space.start == self.lit
        self.time, self.lit = self.time + 1, int(self.np_random.integers(2))
        return self.lit, reward, self.time == 10, False, {}

    def render(self):
        self.screen[:] = 200 * self.lit
        return self.screen


def right(lit):
    return lit


@pytest.mark.parametrize("shape", [(30, 40, 3), (30, 40, 4), (30, 40)])
def test_each_label_goes_with_the_frame_that_prompted_it(shape):
    demos, returns, random = record_env(Lamp(shape), right, steps=45, random_share=0)
    np.testing.assert_array_equal(demos.states[:][:, -1, 0, 0], 200 * demos.actions)
    assert [demos.picture(step)[0, 0, 2] for step in range(45)] == list(200 * demos.actions)
    assert list(np.bincount(demos.episode_ids)) == [10, 10, 10, 10, 5]
    assert list(demos.stacks[11]) == [10, 10, 10, 11]
    assert list(returns) == [10] * 4
    assert len(random) == 4 and 2 < random.mean() < 8


def test_noise_changes_the_play_but_not_the_labels_and_follows_the_seed():
    runs = [record_env(Lamp(), right, steps=60, random_share=0.5, seed=s) for s in (1, 1, 2)]
    (demos, returns, _), again, other = runs
    assert returns.mean() < 9
    np.testing.assert_array_equal(demos.states[:][:, -1, 0, 0], 200 * demos.actions)
    assert list(returns) == list(again[1]) and list(demos.actions) == list(again[0].actions)
    assert list(demos.actions) != list(other[0].actions)


def test_actions_that_do_not_start_at_zero():
    env = Lamp(first_action=-1)
    demos, returns, _ = record_env(env, lambda lit: lit - 1, steps=20, random_share=0)
    assert set(demos.actions) == {0, 1} and list(returns) == [10, 10]


def test_episodes_can_be_cut_and_a_lone_unfinished_one_has_a_return():
    _, returns, _ = record_env(Lamp(), right, steps=9, max_episode_steps=4, random_share=0)
    assert list(returns) == [4, 4]
    _, returns, random = record_env(Lamp(), right, steps=7, random_share=0)
    assert list(returns) == [7] and len(random) == 1


def test_large_pictures_shrink_unless_a_crop_counts_their_pixels():
    for crop, shape in [((0, 0, 0, 0), (160, 320, 3)), ((10, 0, 0, 0), (400, 800, 3))]:
        demos, _, _ = record_env(Lamp((400, 800, 3)), right, steps=6, view=StateView(crop=crop))
        assert demos.picture(0).shape == shape


def test_stable_baselines_model_on_feature_vectors():
    pytest.importorskip("pygame")
    env = gym.make("CartPole-v1", render_mode="rgb_array")
    model = A2C("MlpPolicy", env, seed=0, device="cpu")
    names = ["left", "right"]
    demos, _, _ = record_env(env, model, steps=8, action_names=names, random_share=0, seed=3)
    assert (demos.name, demos.action_names) == ("CartPole-v1", ("left", "right"))
    observation, _ = env.reset(seed=3)
    for action in demos.actions:
        assert action == model.predict(observation, deterministic=True)[0]
        observation = env.step(action)[0]


def test_a_recurrent_model_keeps_its_memory_within_an_episode():
    class Counts:
        def predict(self, observation, state=None, deterministic=False):
            return int((state or 0) >= 3), (state or 0) + 1

    demos, _, _ = record_env(Lamp(), Counts(), steps=10, max_episode_steps=5)
    assert list(demos.actions) == [0, 0, 0, 1, 1] * 2


def test_frame_skip_applied_twice_is_noticed():
    env = MaxAndSkipEnv(gym.make("ALE/Pong-v5", render_mode="rgb_array"))
    with pytest.warns(UserWarning, match="twice, by AtariEnv and MaxAndSkipEnv"):
        demos, _, _ = record_env(env, lambda _: 2, steps=5)
    assert demos.action_names[:2] == ("NOOP", "FIRE")


@pytest.mark.filterwarnings("error")
def test_frame_skip_applied_once_is_not():
    record_env(gym.make("ALE/Pong-v5", render_mode="rgb_array"), lambda _: 2, steps=5)


def test_a_frozen_screen_is_noticed():
    env = Lamp()
    env.render = lambda: env.screen
    with pytest.warns(UserWarning, match="Every rendered frame is the same"):
        record_env(env, right, steps=5)


@pytest.mark.parametrize(
    "make, changes, message",
    [
        (lambda: gym.make("Pendulum-v1"), {}, "actions are continuous"),
        (lambda: Lamp(render_mode=None), {}, 'render_mode="rgb_array"'),
        (lambda: gym.make_vec("CartPole-v1", 2), {}, "vector environment"),
        (lambda: DummyVecEnv([Lamp]), {}, "vector environment"),
        (lambda: "CartPole-v1", {}, "not a Gymnasium environment"),
        (lambda: Lamp((3, 30, 40)), {}, r"shape \(3, 30, 40\)"),
        (Lamp, {"agent": "model.zip"}, "The agent is a str"),
        (Lamp, {"agent": lambda _: 2}, "from 0 to 1"),
        (Lamp, {"action_names": ["on"]}, "has 2 actions"),
        (Lamp, {"steps": 0}, "steps=0"),
        (Lamp, {"random_share": 5}, "a share from 0 to 1"),
    ],
)
def test_what_cannot_be_recorded_is_explained(make, changes, message):
    with pytest.raises(ProtoxError, match=message):
        record_env(make(), **{"agent": right, "steps": 5} | changes)
