"""Agents' files, written by the real tool where it installs."""

import json
import zipfile
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from protox_lib.agents.play import play_together
from protox_lib.demos.recording import Protocol
from protox_lib.games.catalogue import make_game
from protox_lib.importers.agents import (
    AgentOptions,
    agent_fingerprint,
    load_agent,
    loading,
    weights,
)
from protox_lib.importers.agents.screen import WRAPPERS
from protox_lib.runtime.errors import ProtoxError

NO_FIRE = AgentOptions(fire_reset=False)
SMALL = {"features_extractor_kwargs": {"features_dim": 16}}
SIX = gym.spaces.Discrete(6)


@pytest.fixture(scope="module")
def pong():
    return make_game("pong")


@pytest.fixture(autouse=True)
def one_emulator(monkeypatch, pong):
    """Loading a ROM takes longer than the rest of a test."""
    monkeypatch.setattr(loading, "make_game", lambda n: pong if n == "pong" else make_game(n))


class Spaces(gym.Env):
    def __init__(self, observations, actions=SIX):
        self.observation_space, self.action_space = observations, actions


def pixels(*shape):
    return gym.spaces.Box(0, 255, shape, np.uint8)


def save_model(path, algorithm=PPO, kind="CnnPolicy", space=None, actions=SIX, settings=SMALL):
    sizes = {"buffer_size": 1} if algorithm is DQN else {"n_steps": 64}
    env = Spaces(pixels(84, 84, 4) if space is None else space, actions)
    model = algorithm(kind, env, policy_kwargs=dict(settings), seed=0, device="cpu", **sizes)
    if algorithm is not DQN:
        nn.init.normal_(model.policy.action_net.weight)  # it starts so small that all scores tie
    model.save(path)
    return model


def assert_same_scores(policy, model, states, observations):
    """Compared as log-probabilities, which is all that an actor-critic policy shows."""
    seen = model.policy.obs_to_tensor(observations)[0]
    with torch.no_grad():
        if isinstance(model, DQN):
            theirs = model.q_net(seen).log_softmax(1)
        else:
            theirs = model.policy.get_distribution(seen).distribution.logits
    ours = torch.tensor(policy.scores(states))
    torch.testing.assert_close(ours.log_softmax(1), theirs, atol=1e-4, rtol=1e-4)
    assert list(ours.argmax(1)) == list(model.predict(observations, deterministic=True)[0])


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    data = json.loads(members["data"])
    change(data)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"data": json.dumps(data)}).items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    "algorithm, settings",
    [
        (PPO, {}),
        (A2C, SMALL | {"net_arch": [8, 8]}),
        (DQN, SMALL | {"net_arch": [8] * 6}),
        (PPO, SMALL | {"net_arch": {"pi": [8], "vf": [4]}, "activation_fn": nn.ELU}),
        (PPO, SMALL | {"share_features_extractor": False}),
        (DQN, SMALL | {"normalize_images": False}),
    ],
)
def test_zip_scores_as_stable_baselines_does_without_its_pickles(tmp_path, algorithm, settings):
    model = save_model(tmp_path / "a.zip", algorithm, settings=settings)

    def ruin_pickles(data):
        for entry in data.values():
            if isinstance(entry, dict) and ":serialized:" in entry:
                entry[":serialized:"] = "from another Python"

    rewrite(tmp_path / "a.zip", ruin_pickles)
    policy = load_agent(str(tmp_path / "a"), "pong", NO_FIRE)
    assert policy.view == WRAPPERS["sb3"]
    states = noise(5, 4, 84, 84)
    assert_same_scores(policy, model, states, states.transpose(0, 2, 3, 1))


def test_zip_says_its_own_size_and_stack(tmp_path, pong):
    model = save_model(tmp_path / "a.zip", space=pixels(48, 64, 12))
    policy = load_agent(tmp_path / "a.zip", pong, AgentOptions(colour=True, fire_reset=False))
    assert policy.view.observe(pong, None).shape == (4, 48, 64, 3)
    states = noise(3, 4, 48, 64, 3)
    assert_same_scores(policy, model, states, np.concatenate(states.swapaxes(0, 1), axis=-1))


@pytest.mark.parametrize("channels", [3, 6, 12])
def test_zip_whose_channels_may_be_grey_or_rgb_asks_which(tmp_path, channels):
    model = save_model(tmp_path / "a.zip", space=pixels(40, 40, channels))
    with pytest.raises(ProtoxError, match="--agent-no-colour.*--agent-colour"):
        load_agent(tmp_path / "a.zip", "pong")
    states = noise(3, channels, 40, 40)
    for said in ({"colour": False}, {"stack": channels}):
        policy = load_agent(tmp_path / "a.zip", "pong", AgentOptions(fire_reset=False, **said))
        assert (policy.view.colour, policy.view.stack) == (False, channels)
        assert_same_scores(policy, model, states, states)


def test_zip_trained_on_floats(tmp_path):
    space = gym.spaces.Box(0, 1, (2, 40, 40), np.float32)
    model = save_model(tmp_path / "a.zip", space=space, settings={"normalize_images": False})
    states = noise(3, 2, 40, 40)
    policy = load_agent(tmp_path / "a.zip", "pong", NO_FIRE)
    assert_same_scores(policy, model, states, states / np.float32(255))


def test_zip_trained_on_ram(tmp_path, pong):
    model = save_model(tmp_path / "a.zip", kind="MlpPolicy", space=pixels(128), settings={})
    policy = load_agent(tmp_path / "a.zip", "pong")
    assert_same_scores(policy, model, policy.view.observe(pong, None)[None], pong.ram()[None])


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_custom_extractor_runs_only_when_trusted(tmp_path, algorithm):
    mark = tmp_path / "ran"

    class Pooling(BaseFeaturesExtractor):
        def __init__(self, space):
            super().__init__(space, 16)
            mark.touch()

        def forward(self, observations):
            return observations[:, :, 0, :4].flatten(1)

    path = tmp_path / "a.zip"
    model = save_model(path, algorithm, settings={"features_extractor_class": Pooling})
    mark.unlink()
    with pytest.raises(ProtoxError, match="custom feature extractor.*Pooling.*--trust-pickle"):
        load_agent(path, "pong")
    assert not mark.exists()
    policy = load_agent(path, "pong", AgentOptions(fire_reset=False, trust_pickle=True))
    states = noise(3, 4, 84, 84)
    assert_same_scores(cloudpickle.loads(cloudpickle.dumps(policy)), model, states, states)


@pytest.mark.parametrize(
    "space, actions, message",
    [
        (pixels(128), gym.spaces.Discrete(4), "4 actions, but pong has 6"),
        (pixels(128), gym.spaces.Box(-1, 1, (2,)), "continuous actions"),
        (pixels(128), gym.spaces.MultiBinary(6), "buttons.*explain_agent"),
        (gym.spaces.Box(-1, 1, (128,)), SIX, "values from -1 to 1"),
        (gym.spaces.Box(-1, 1, (4,)), SIX, r"shape \(4,\).*explain_agent"),
    ],
)
def test_zip_for_another_task_is_refused(tmp_path, space, actions, message):
    save_model(tmp_path / "a.zip", A2C, "MlpPolicy", space, actions, {})
    with pytest.raises(ProtoxError, match=message):
        load_agent(tmp_path / "a.zip", "pong")


def nature_cnn(*head):
    convolutions = [nn.Conv2d(4, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 64, 3)]
    layers = [part for layer in convolutions for part in (layer, nn.ReLU())]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(3136, 32), nn.ReLU(), *head)


def cleanrl_ppo():
    parts = {"network": nature_cnn(), "actor": nn.Linear(32, 6), "critic": nn.Linear(32, 1)}
    return nn.ModuleDict(parts).state_dict(), lambda x: parts["actor"](parts["network"](x))


def cleanrl_dqn():
    network = nature_cnn(nn.Linear(32, 6))
    return nn.ModuleDict({"network": network}).state_dict(), network


def cleanrl_c51():
    network, atoms = nature_cnn(nn.Linear(32, 6 * 51)), torch.linspace(-10, 10, 51)
    saved = nn.ModuleDict({"network": network}).state_dict() | {"atoms": atoms}
    return (
        {"model_weights": saved, "args": {"n_atoms": 51}},
        lambda x: (network(x).view(-1, 6, 51).softmax(2) * atoms).sum(2),
    )


@pytest.mark.parametrize("build", [cleanrl_ppo, cleanrl_dqn, cleanrl_c51])
def test_cleanrl_layouts(tmp_path, build):
    saved, forward = build()
    torch.save(saved, tmp_path / "a.cleanrl_model")
    policy, states = load_agent(tmp_path / "a.cleanrl_model", "pong", NO_FIRE), noise(3, 4, 84, 84)
    assert policy.view == WRAPPERS["cleanrl"]
    expected = forward(torch.tensor(states) / 255).detach()
    np.testing.assert_allclose(policy.scores(states), expected, atol=1e-5)


def test_a_pickled_policy_presses_fire_and_then_plays(tmp_path, pong):
    saved, _ = cleanrl_dqn()
    saved["network.9.bias"][5] = 50
    torch.save(saved, tmp_path / "a.pt")
    policy = cloudpickle.loads(cloudpickle.dumps(load_agent(tmp_path / "a.pt", "pong")))
    (episode,) = play_together([pong], policy, Protocol("plain"), [0], max_steps=5)
    assert list(episode.executed) == [1, 2, 5, 5, 5]


@pytest.mark.parametrize(
    "change, options, message",
    [
        ({"lstm.weight_ih_l0": torch.zeros(1)}, NO_FIRE, "extra layer, lstm"),
        ({"network.9.bias": torch.full((6,), torch.nan)}, NO_FIRE, "NaN"),
        ({"network.9.bias": None}, NO_FIRE, "lacks 'network.9.bias'"),
        ({"network.0.weight": torch.zeros(32, 4, 3, 3)}, NO_FIRE, "not the usual 8 by 8"),
        ({}, AgentOptions(size=(64, 64)), "--agent-size"),
    ],
)
def test_state_dict_that_does_not_fit_is_refused(tmp_path, change, options, message):
    torch.save(cleanrl_dqn()[0] | change, tmp_path / "a.pt")
    with pytest.raises(ProtoxError, match=message):
        load_agent(tmp_path / "a.pt", "pong", options)


def test_truncated_and_foreign_files_are_refused(tmp_path):
    save_model(tmp_path / "a.zip")
    torch.save(cleanrl_dqn()[0], tmp_path / "a.pt")
    torch.save(torch.zeros(3), tmp_path / "tensor.pt")
    np.savez(tmp_path / "demos.npz", obs=np.zeros(3))
    wholes = [(tmp_path / name).read_bytes() for name in ("a.zip", "a.pt")]
    foreign = [(tmp_path / name).read_bytes() for name in ("tensor.pt", "demos.npz")]
    cut = [whole[:length] for whole in wholes for length in (0, 3, len(whole) // 2, -30)]
    for content in [*cut, *foreign, b"<html>Not found</html>"]:
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ProtoxError, match="cut short, damaged or not an agent.*module:"):
            load_agent(tmp_path / "bad", "pong")
    for spec, message in [(tmp_path, "is a folder"), (tmp_path / "none.zip", "does not exist")]:
        with pytest.raises(ProtoxError, match=message):
            load_agent(spec, "pong")


def test_a_torch_file_never_runs_code(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"model": Touches()}, tmp_path / "a.pt")
    with pytest.raises(ProtoxError, match="holds Python objects"):
        load_agent(tmp_path / "a.pt", "pong", AgentOptions(trust_pickle=True))
    assert not (tmp_path / "ran").exists()


def test_size_is_checked_before_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "MAX_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data", "not JSON")
        archive.writestr("policy.pth", bytes(20_000))
    with pytest.raises(ProtoxError, match="the limit for an agent"):
        load_agent(tmp_path / "a.zip", "pong")


def test_fingerprint_follows_contents_and_options_but_not_the_name(tmp_path):
    for name, content in {"a": b"one", "b": b"one", "c": b"two"}.items():
        (tmp_path / name).write_bytes(content)
    a, b, c = (agent_fingerprint(tmp_path / name) for name in "abc")
    assert a == b != c
    assert a != agent_fingerprint(tmp_path / "a", NO_FIRE)
