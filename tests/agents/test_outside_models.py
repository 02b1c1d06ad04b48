"""Models that need more than an observation: statistics, masks, a batch, or buttons."""

import sys
from types import ModuleType

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from protox_lib.games.catalogue import make_game
from protox_lib.importers.agents import AgentOptions, agent_fingerprint, load_agent
from protox_lib.importers.agents.gym_agents import begin, is_recurrent
from protox_lib.runtime.errors import ProtoxError

SIX = gym.spaces.Discrete(6)
FEATURES = gym.spaces.Box(20, 90, (8,), np.float32)
RAM = gym.spaces.Box(0, 255, (128,), np.uint8)
TRUST = AgentOptions(trust_pickle=True, fire_reset=False)


@pytest.fixture(scope="module")
def pong():
    return make_game("pong")


class Noise(gym.Env):
    def __init__(self, observations=FEATURES, actions=SIX):
        self.observation_space, self.action_space = observations, actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def samples(space):
    space.seed(1)
    return [space.sample() for _ in range(30)]


def trained(algorithm, space, kind="MlpPolicy", network=None, **normalising):
    env = DummyVecEnv([lambda: Noise(space)])
    env = VecNormalize(env, **normalising) if normalising else env
    sizes = {"buffer_size": 50} if algorithm is DQN else {"n_steps": 16}
    sizes |= {"batch_size": 16, "n_epochs": 1} if algorithm in (PPO, RecurrentPPO) else {}
    return algorithm(kind, env, seed=0, device="cpu", policy_kwargs=network, **sizes).learn(16)


def own_choices(model, observations):
    normaliser = model.get_vec_normalize_env()
    seen = map(normaliser.normalize_obs, observations) if normaliser else observations
    return [model.predict(each, deterministic=True)[0] for each in seen]


def choices(model, observations):
    return [begin(model, SIX)(each).argmax() for each in observations]


@pytest.mark.parametrize(
    "algorithm, space, kind",
    [
        (PPO, FEATURES, "MlpPolicy"),
        (DQN, FEATURES, "MlpPolicy"),
        (RecurrentPPO, FEATURES, "MlpLstmPolicy"),
        (A2C, gym.spaces.Dict(features=FEATURES), "MultiInputPolicy"),
    ],
)
def test_a_model_is_normalised_and_refused_without_its_statistics(tmp_path, algorithm, space, kind):
    model, observations = trained(algorithm, space, kind, norm_obs=True), samples(space)
    expected = own_choices(model, observations)
    assert choices(model, observations) == expected
    model.save(tmp_path / "a.zip")
    bare = algorithm.load(tmp_path / "a.zip", device="cpu")
    assert own_choices(bare, observations) != expected
    with pytest.raises(ProtoxError, match="without its statistics"):
        begin(bare, SIX)
    whole = algorithm.load(tmp_path / "a.zip", model.get_env(), device="cpu")
    assert choices(whole, observations) == expected


def test_statistics_that_are_empty_or_of_unstacked_observations_are_refused(tmp_path):
    trained(A2C, FEATURES, norm_obs=True).save(tmp_path / "a.zip")
    for env in (Noise(), VecNormalize(DummyVecEnv([Noise]))):
        with pytest.raises(ProtoxError, match="without its statistics"):
            begin(A2C.load(tmp_path / "a.zip", env), SIX)
    stacked = A2C("MlpPolicy", VecFrameStack(VecNormalize(DummyVecEnv([Noise])), 2))
    with pytest.raises(ProtoxError, match="stacked"):
        begin(stacked, SIX)


@pytest.mark.parametrize("space", [RAM, gym.spaces.Box(0, 1, (128,), np.float32)])
@pytest.mark.parametrize("algorithm, how", [(DQN, {}), (A2C, {}), (A2C, {"norm_obs": False})])
def test_a_model_whose_observations_were_raw_needs_no_statistics(
    tmp_path, pong, algorithm, how, space
):
    model, states = trained(algorithm, space, **how), np.array(samples(RAM))
    model.save(tmp_path / "a.zip")
    observations = states if space is RAM else states / np.float32(255)
    expected = own_choices(model, observations)
    assert choices(model, observations) == expected
    assert choices(algorithm.load(tmp_path / "a.zip"), observations) == expected
    assert list(load_agent(tmp_path / "a.zip", pong).scores(states[:, None]).argmax(1)) == expected


@pytest.mark.parametrize(
    "algorithm, space, name, place",
    [
        (PPO, RAM, "a.zip", "."),
        (DQN, RAM, "Pong-v4.zip", "Pong-v4"),
        (DQN, gym.spaces.Box(0, 1, (128,), np.float32), "a.zip", "."),
        (A2C, gym.spaces.Box(0, 255, (2, 36, 36), np.uint8), "best_model.zip", "Pong-v4"),
    ],
)
def test_a_normalised_zip_takes_its_statistics_when_trusted(
    tmp_path, pong, algorithm, space, name, place
):
    model = trained(algorithm, space, clip_obs=1.5)
    path, normaliser = tmp_path / "Pong-v4_1" / name, model.get_vec_normalize_env()
    (path.parent / place).mkdir(parents=True)
    model.save(path)
    with pytest.raises(ProtoxError, match="Save them as vecnormalize.pkl"):
        load_agent(path, pong, TRUST)
    normaliser.save(path.parent / place / "vecnormalize.pkl")
    with pytest.raises(ProtoxError, match="They are in.*--trust-pickle"):
        load_agent(path, pong)

    states = np.array(samples(gym.spaces.Box(0, 255, space.shape, np.uint8)))
    observations = states if space.dtype == np.uint8 else states / np.float32(255)
    policy = cloudpickle.loads(cloudpickle.dumps(load_agent(path, pong, TRUST)))
    scores = policy.scores(states if states.ndim == 4 else states[:, None])
    assert list(scores.argmax(1)) == own_choices(model, observations)

    before = agent_fingerprint(path, TRUST)
    normaliser.obs_rms.mean += 1
    normaliser.save(path.parent / place / "vecnormalize.pkl")
    assert agent_fingerprint(path, TRUST) != before


def test_statistics_may_name_a_missing_package_but_must_suit_the_zip(tmp_path, pong, monkeypatch):
    model, file = trained(A2C, RAM, norm_obs=True), tmp_path / "vecnormalize.pkl"
    model.save(tmp_path / "a.zip")
    states, gone = np.array(samples(RAM)), ModuleType("old_gym")
    expected = own_choices(model, states)
    gone.Box = type("Box", (), {"__module__": "old_gym"})
    model.get_vec_normalize_env().observation_space = gone.Box()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "old_gym", gone)
        model.get_vec_normalize_env().save(file)
    policy = load_agent(tmp_path / "a.zip", pong, TRUST)
    assert list(policy.scores(states[:, None]).argmax(1)) == expected
    VecNormalize(DummyVecEnv([Noise])).save(file)
    with pytest.raises(ProtoxError, match=r"shape \(8,\), not \(128,\)"):
        load_agent(tmp_path / "a.zip", pong, TRUST)


def test_maskable_ppo_never_chooses_a_forbidden_action(tmp_path, pong):
    env, generator = Noise(RAM), np.random.default_rng(0)
    model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")
    model.save(tmp_path / "a.zip")
    for refused in (
        lambda: begin(model, SIX),
        lambda: begin(model, SIX, env=env),
        lambda: load_agent(tmp_path / "a.zip", pong, TRUST),
    ):
        with pytest.raises(ProtoxError, match="masks.*explain_agent"):
            refused()
    env.action_masks = lambda: mask
    score = begin(model, SIX, env=gym.Wrapper(env))
    for observation in samples(RAM):
        mask = generator.permutation(6) < 2
        scores = score(observation)
        assert scores.argmax() == model.predict(observation, None, None, True, mask)[0]
        assert scores.dtype == np.float32 and np.isfinite(scores).all()
        assert torch.tensor(scores).softmax(0)[mask].sum() == pytest.approx(1)
    assert is_recurrent(model)  # so it is asked while the environment is at that step
    mask = np.zeros(6, bool)
    with pytest.raises(ProtoxError, match="allows none"):
        score(observation)


def test_a_predict_that_takes_a_batch():
    class Batched:
        def predict(self, x):
            return x[:, :6].argmax(axis=1)

    class Single:
        def predict(self, x):
            return x[0] > 50  # for a batch, six values that would pass for scores

    observations = samples(FEATURES)
    assert choices(Batched(), observations) == [each[:6].argmax() for each in observations]
    assert not is_recurrent(Batched())
    with pytest.raises(ProtoxError, match="takes no batch, give a function"):
        begin(Single(), SIX)(observations[0][:6])


def test_buttons_are_the_bits_of_an_action():
    space = gym.spaces.MultiBinary(3)
    for buttons, action in [([0, 0, 0], 0), ((1, 0, 0), 1), (np.array([False, True, True]), 6)]:
        scores = begin(lambda answer: answer, space)(buttons)
        assert (len(scores), scores.argmax()) == (8, action)
    with pytest.raises(ProtoxError, match="0 or 1 for each of the 3 buttons"):
        begin(lambda answer: answer, space)([0.2, 0.9, 0])


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO])
def test_a_model_that_presses_buttons(algorithm):
    space = gym.spaces.MultiBinary(3)
    env = Noise(gym.spaces.Box(-9, 9, (8,)), space)
    env.action_masks = lambda: np.array([1, 1, 1, 0, 1, 1], bool)  # the second may not be pressed
    model = algorithm("MlpPolicy", env, seed=0, device="cpu")
    torch.nn.init.normal_(model.policy.action_net.weight)
    masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
    for observation in samples(env.observation_space):
        scores = begin(model, space, env=env)(observation)
        buttons = model.predict(observation, deterministic=True, **masks)[0]
        assert scores.argmax() == buttons @ [1, 2, 4]
    if algorithm is PPO:
        theirs = model.policy.get_distribution(torch.tensor(observation[None]))
        chance = theirs.log_prob(torch.tensor([[1.0, 1, 0]])).item()
        assert torch.tensor(scores).log_softmax(0)[3].item() == pytest.approx(chance, abs=1e-4)
