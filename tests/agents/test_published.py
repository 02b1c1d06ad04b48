"""The published agents. Downloads come from a server on loopback, with files made here."""

import hashlib
import io
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import ale_py
import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

from protox_lib.agents.play import play_together
from protox_lib.demos.recording import Protocol
from protox_lib.games.catalogue import make_game
from protox_lib.importers.agents import load_agent
from protox_lib.importers.agents.published import PUBLISHED, PublishedFile, fetch, published_agent
from protox_lib.runtime.errors import ProtoxError

needs_weights = pytest.mark.skipif(
    not os.environ.get("PROTOX_AGENTS"), reason="PROTOX_AGENTS names no folder of published agents"
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("PROTOX_AGENTS", raising=False)
    monkeypatch.setenv("PROTOX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def publish(server, content):
    server.content = content
    url = f"http://127.0.0.1:{server.server_port}/commit"
    return PublishedFile("agent", url, hashlib.sha256(content).hexdigest())


def publish_layers(server, monkeypatch, game, layers):
    buffer = io.BytesIO()
    torch.save(nn.ModuleDict(layers).state_dict(), buffer)
    monkeypatch.setitem(PUBLISHED, game, publish(server, buffer.getvalue()))


def test_download_happens_once_and_again_if_the_copy_is_damaged(server):
    file = publish(server, b"weights")
    assert fetch(file).read_bytes() == fetch(file).read_bytes() == b"weights"
    assert server.requests == ["/commit/agent"]
    fetch(file).write_bytes(b"wei")
    assert fetch(file).read_bytes() == b"weights"


def test_download_with_another_hash_is_discarded(server, tmp_path):
    with pytest.raises(ProtoxError, match="hash differs"):
        fetch(replace(publish(server, b"weights"), sha256="0" * 64))
    assert not list((tmp_path / "cache" / "agents").iterdir())


def test_missing_file_and_no_connection_name_the_way_round(server):
    file, server.status = publish(server, b"weights"), 404
    with pytest.raises(ProtoxError, match="HTTPError.*PROTOX_AGENTS"):
        fetch(file)
    server.shutdown()
    server.server_close()
    with pytest.raises(ProtoxError, match="ConnectionError.*online.*PROTOX_AGENTS"):
        fetch(file)


def test_folder_is_checked_and_never_falls_back_to_the_web(server, tmp_path, monkeypatch):
    file = publish(server, b"weights")
    monkeypatch.setenv("PROTOX_AGENTS", str(tmp_path))
    with pytest.raises(ProtoxError, match="has no agent"):
        fetch(file)
    (tmp_path / "agent").write_bytes(b"other")
    with pytest.raises(ProtoxError, match="hash differs"):
        fetch(file)
    (tmp_path / "agent").write_bytes(b"weights")
    assert fetch(file) == tmp_path / "agent"
    assert server.requests == []


def test_game_without_a_published_agent():
    with pytest.raises(ProtoxError, match="only for mario-1-1, mario-8-3, pong"):
        published_agent("seaquest")


def test_pong_layout_acts_as_batch_norm_in_training_mode(server, monkeypatch):
    layers = {"Alinear1": nn.Linear(1536, 16), "Alinear2": nn.Linear(16, 6)}
    for index, sizes in enumerate([(4, 32, 8, 4), (32, 64, 4, 2), (64, 64, 3, 1)], 1):
        layers |= {f"conv{index}": nn.Conv2d(*sizes), f"bn{index}": nn.BatchNorm2d(sizes[1])}
        nn.init.normal_(layers[f"bn{index}"].weight)
    publish_layers(server, monkeypatch, "pong", layers)
    policy, game = published_agent("pong"), make_game("pong")
    first = policy.view.observe(game, None)
    for _ in range(20):
        game.step(2)
    second = policy.view.observe(game, first)
    assert (second[1:] == first[0]).all() and (second[0] != first[0]).any()  # newest first
    for state, scores in zip(
        (first, second), policy.scores(np.array([first, second])), strict=True
    ):
        x = torch.tensor(state[None]) / 255
        for index in (1, 2, 3):
            x = layers[f"bn{index}"](layers[f"conv{index}"](x)).relu()
        x = layers["Alinear2"](nn.functional.leaky_relu(layers["Alinear1"](x.flatten())))
        np.testing.assert_allclose(scores, x.detach(), atol=1e-4)


def test_mario_layout_is_also_read_from_a_path(server, monkeypatch):
    pytest.importorskip("gym_super_mario_bros")
    layers = {f"conv{i}": nn.Conv2d(4 if i == 1 else 32, 32, 3, 2, 1) for i in (1, 2, 3, 4)}
    layers |= {"linear": nn.Linear(1152, 16), "actor_linear": nn.Linear(16, 7)}
    publish_layers(server, monkeypatch, "mario-1-1", layers)
    states = np.random.default_rng(0).integers(256, size=(2, 4, 84, 84), dtype=np.uint8)
    x = torch.tensor(states) / 255
    for index in (1, 2, 3, 4):
        x = layers[f"conv{index}"](x).relu()
    expected = layers["actor_linear"](layers["linear"](x.flatten(1))).detach()
    published = published_agent("mario-1-1")
    from_path = load_agent(fetch(PUBLISHED["mario-1-1"]), "mario-1-1")
    assert published.view == from_path.view
    for policy in (published, from_path):
        np.testing.assert_allclose(policy.scores(states), expected, atol=1e-6)


@needs_weights
@pytest.mark.parametrize("level, steps, flag", [("mario-1-1", 322, 3161), ("mario-8-3", 297, 3417)])
def test_real_mario_agents_reach_the_flag(level, steps, flag):
    pytest.importorskip("gym_super_mario_bros")
    game, policy = make_game(level), published_agent(level)
    (episode,) = play_together([game], policy, Protocol("plain"), [0], max_steps=400)
    assert (len(episode.labels), game.true_state()["level_x"]) == (steps, flag)


@needs_weights
def test_real_pong_agent_holds_its_own_in_the_environment_of_its_training():
    gym.register_envs(ale_py)
    env = gym.make("ALE/Pong-v5", frameskip=4, repeat_action_probability=0.0)
    screen, policy, noise = env.reset(seed=0)[0], published_agent("pong"), np.random.default_rng(2)
    state, score = None, 0.0
    for _ in range(1000):
        state = policy.view.observe(SimpleNamespace(frame=screen.copy), state)
        action = policy.scores(state[None]).argmax()
        screen, reward, *_ = env.step(noise.integers(6) if noise.random() < 0.05 else action)
        score += reward
    assert score > -8  # random play is about 20 points behind by now
