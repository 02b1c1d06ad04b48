"""Agents given as module:function, and the comparison with random play."""

import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import torch

from protox_lib.evaluation.random_play import compare_with_random
from protox_lib.importers.agents import (
    AgentOptions,
    agent_fingerprint,
    load_agent,
)
from protox_lib.importers.agents.choices import as_scores
from protox_lib.runtime.errors import ProtoxError

SCREENS = np.zeros((2, 1, 210, 160, 3), np.uint8)


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield Path("my_agent.py")
    sys.modules.pop("my_agent", None)


@pytest.mark.parametrize(
    "options, shape, dtype",
    [
        (AgentOptions(), (210, 160, 3), "uint8"),
        (AgentOptions(wrappers="gymnasium", scale=True), (4, 84, 84), "float32"),
        (AgentOptions(wrappers="ram"), (128,), "uint8"),
    ],
)
def test_what_a_function_receives(module, options, shape, dtype):
    module.write_text("seen = []\ndef act(x):\n    seen.append(x)\n    return 0")
    load_agent("my_agent:act", "pong", options)
    (seen,) = sys.modules["my_agent"].seen
    assert (seen.shape, seen.dtype) == (shape, dtype)
    assert (seen.max() <= 1) == (dtype == "float32")


def test_an_edit_changes_the_fingerprint_and_the_play(module):
    module.write_text("def act(x): return 3")
    before = agent_fingerprint("my_agent:act")
    assert list(load_agent("my_agent:act", "pong").scores(SCREENS).argmax(1)) == [3, 3]
    module.write_text("def act(x): return [0, 0, 0, 0, 1, 0]")
    assert agent_fingerprint("my_agent:act") != before
    assert list(load_agent("my_agent.py:act", "pong").scores(SCREENS).argmax(1)) == [4, 4]


def test_a_worker_in_another_folder_finds_the_function(module, tmp_path, monkeypatch):
    module.write_text("def act(x): return 2")
    packed = cloudpickle.dumps(load_agent("my_agent:act", "pong"))
    monkeypatch.chdir(tmp_path.parent)
    sys.path.remove(str(tmp_path))
    del sys.modules["my_agent"]
    assert cloudpickle.loads(packed).scores(SCREENS)[0].argmax() == 2


@pytest.mark.parametrize(
    "spec, source, message",
    [
        ("absent_agent:act", "", "no module 'absent_agent'"),
        ("my_agent.py", "", "names no function"),
        ("my_agent:act", "act = 3", "no function 'act'"),
        ("my_agent:act", "import absent_package", "ModuleNotFoundError.*line 1"),
        ("my_agent:act", "def act(x):\n    return x[300]", r"IndexError.*line 2.*\(210, 160, 3\)"),
        ("my_agent:act", "def act(x): return 6", "from 0 to 5"),
    ],
)
def test_faulty_functions_are_explained(module, spec, source, message):
    module.write_text(source)
    with pytest.raises(ProtoxError, match=message):
        load_agent(spec, "pong")


@pytest.mark.parametrize(
    "answer",
    [1, True, 1.0, np.int64(1), np.array([1]), [0.2, 0.8], [-np.inf, 0], torch.tensor([[0, 2.0]])],
)
def test_answers_that_mean_action_one(answer):
    assert as_scores(answer, 2).argmax() == 1


@pytest.mark.parametrize("answer", [None, -1, 2, 0.7, "up", [1, 2, 3], [np.nan, 0], (0, 0.9), {}])
def test_answers_that_mean_nothing(answer):
    with pytest.raises(ProtoxError, match="has 2 actions"):
        as_scores(answer, 2)


def test_comparison_with_random_play():
    random = [-21, -20, -21, -19]
    assert compare_with_random([5, 12, 9], random) is None
    assert compare_with_random([5], [-21]) is None
    assert "-21.0, against -20.2" in compare_with_random([-21, -21], random)
    assert "chance could explain" in compare_with_random([-21, -18, -20], random)
    assert "no better than random" in compare_with_random([0, 0], [0, 0])
