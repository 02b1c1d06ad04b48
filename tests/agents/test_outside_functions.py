"""Agents given as module:function, and the comparison with random play."""

import importlib
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from gymnasium import spaces

from protox_lib.evaluation.random_play import compare_with_random
from protox_lib.games.catalogue import make_game
from protox_lib.importers.agents import AgentOptions, agent_fingerprint, load_agent
from protox_lib.importers.agents.choices import as_scores
from protox_lib.runtime.errors import ProtoxError

SCREENS = np.zeros((2, 1, 210, 160, 3), np.uint8)
TWO = spaces.Discrete(2)


@pytest.fixture(scope="module")
def pong():
    return make_game("pong")


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("my_agent.py")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def choice(policy):
    return policy.scores(SCREENS)[0].argmax()


@pytest.mark.parametrize(
    "options, shape, dtype",
    [
        (AgentOptions(), (210, 160, 3), "uint8"),
        (AgentOptions(wrappers="gymnasium", scale=True), (4, 84, 84), "float32"),
        (AgentOptions(wrappers="ram"), (128,), "uint8"),
    ],
)
def test_what_a_function_receives(module, pong, options, shape, dtype):
    module.write_text("import numpy\ndef act(x): return numpy.save('seen.npy', x) or 0")
    load_agent("my_agent:act", pong, options)
    seen = np.load("seen.npy")
    assert (seen.shape, seen.dtype) == (shape, dtype)
    assert (seen.max() <= 1) == (dtype == "float32")


# Each agent's action is the number in the other file.
LAYOUTS = {
    "sibling": ("from helper import N\ndef act(x): return N", "helper.py"),
    "late import": ("def act(x):\n    import helper\n    return helper.N", "helper.py"),
    "folder": ("def act(x):\n    from parts.net import N\n    return N", "parts/net.py"),
    "own path": (
        "import sys\nsys.path.append(__file__ + '_lib')\nfrom net import N\ndef act(x): return N",
        "agent.py_lib/net.py",
    ),
}


@pytest.mark.parametrize("source, other", LAYOUTS.values(), ids=LAYOUTS)
def test_agents_of_one_name_are_kept_apart_and_edits_count(module, pong, source, other):
    write({"new/agent.py": source, "old/agent.py": source})
    write({f"new/{other}": "N = 3", f"old/{other}": "N = 2"})
    path = list(sys.path)
    new, old = load_agent("new/agent.py:act", pong), load_agent("old/agent.py:act", pong)
    before = agent_fingerprint("new/agent.py:act")
    assert before != agent_fingerprint("old/agent.py:act")
    write({f"new/{other}": "N = 4"})  # as long as before, and within the same second
    assert agent_fingerprint("new/agent.py:act") != before
    edited = load_agent("new/agent.py:act", pong)
    assert [choice(policy) for policy in (new, old, edited, new)] == [3, 2, 4, 3]
    assert sys.path == path and not {"agent", "helper", "parts", "net"} & set(sys.modules)


def test_the_programs_own_module_of_that_name_is_neither_used_nor_lost(module, pong, monkeypatch):
    write({"mine/helper.py": "N = 1", "helper.py": "N = 5", module: LAYOUTS["sibling"][0]})
    monkeypatch.syspath_prepend("mine")
    monkeypatch.setitem(sys.modules, "helper", None)  # so that it is forgotten afterwards
    del sys.modules["helper"]
    mine = importlib.import_module("helper")
    assert choice(load_agent("my_agent:act", pong)) == 5
    assert sys.modules["helper"] is mine and mine.N == 1


def test_workers_keep_agents_apart_and_see_edits(module, pong):
    source, other = LAYOUTS["late import"]
    write({"new/agent.py": source, "old/agent.py": source, f"old/{other}": "N = 2"})
    for number in (3, 4):
        write({f"new/{other}": f"N = {number}"})
        policies = [load_agent(f"{folder}/agent.py:act", pong) for folder in ("new", "old")]
        scores = joblib.Parallel(2)(joblib.delayed(each.scores)(SCREENS) for each in policies * 2)
        assert [each[0].argmax() for each in scores] == [number, 2] * 2


@pytest.mark.parametrize(
    "source, file",
    [
        ("W = open(NAME).read()\ndef act(x): return 0", "settings.txt"),
        ("def act(x): return len(open(NAME).read())", "../elsewhere/table"),
        ("def act(x): return 0 if x.any() else open(NAME)", "w.npy"),
        ("def act(x): return 0 if x.any() else compiled_reader(NAME)", "w.onnx"),
        ("def act(x):\n    if not x.any(): import late\n    return 0", "late.py"),
    ],
)
def test_fingerprint_follows_the_files_that_an_agent_reads(module, monkeypatch, source, file):
    write({"work/my.py": f"NAME = {file!r}\n{source}"})
    monkeypatch.chdir("work")
    write({file: "1"})
    before = agent_fingerprint("my.py:act")
    write({"unrelated.py": "", "unrelated.npy": ""})
    assert agent_fingerprint("my.py:act") == before
    write({file: "2"})
    assert agent_fingerprint("my.py:act") != before


def test_fingerprint_is_stable_for_an_agent_that_samples_and_writes(module, pong):
    module.write_text(
        "import numpy as np\n"
        "def act(x):\n"
        "    np.save('last.npy', np.random.default_rng().random(6))\n"
        "    return np.load('last.npy')"
    )
    before = agent_fingerprint("my_agent:act")
    choice(load_agent("my_agent:act", pong))
    assert agent_fingerprint("my_agent:act") == before


def test_a_model_may_be_named_and_what_can_be_called_is_called(module, pong):
    module.write_text(
        "class Batched:\n    def predict(self, x): return [3] * len(x)\n"
        "class Both(Batched):\n    def __call__(self, x): return 4\n"
        "batched, both = Batched(), Both()"
    )
    assert choice(load_agent("my_agent:batched", pong)) == 3
    assert choice(load_agent("my_agent:both", pong)) == 4


@pytest.mark.parametrize(
    "spec, source, message",
    [
        ("absent_agent:act", "", "no module 'absent_agent'"),
        ("absent/random.py:random", "", "does not exist"),
        ("random.py:random", "", "name random is taken"),
        ("my_agent.py", "", "names no function"),
        ("my_agent:act", "act = 3", "no function 'act'"),
        ("my_agent:act", "import absent_package", "ModuleNotFoundError.*line 1"),
        ("my_agent:act", "def act(x):\n    return x[300]", r"IndexError.*line 2.*\(210, 160, 3\)"),
        ("my_agent:act", "def act(x): return 6", "from 0 to 5"),
        ("my_agent:act", "import sys\nsys.exit(0)", r"sys.exit\(0\).*line 2"),
        ("my_agent:act", "import sys\ndef act(x): sys.exit(0)", r"sys.exit\(0\).*line 2"),
        ("my_agent:begin", "import sys\ndef begin(): sys.exit(0)", r"sys.exit\(0\).*line 2"),
    ],
)
def test_faulty_functions_are_explained(module, pong, spec, source, message):
    write({module: source, "random.py": source})
    with pytest.raises(ProtoxError, match=message):
        load_agent(spec, pong, AgentOptions(memory=spec.endswith("begin")))


@pytest.mark.parametrize(
    "answer",
    [1, True, 1.0, np.int64(1), np.array([1]), [0.2, 0.8], [-np.inf, 0], torch.tensor([[0, 2.0]])],
)
def test_answers_that_mean_action_one(answer):
    assert as_scores(answer, TWO).argmax() == 1


@pytest.mark.parametrize("answer", [None, -1, 2, 0.7, "up", [1, 2, 3], [np.nan, 0], (0, 0.9), {}])
def test_answers_that_mean_nothing(answer):
    with pytest.raises(ProtoxError, match="has 2 actions"):
        as_scores(answer, TWO)


def test_scores_outlive_the_agents_buffer():
    buffer = np.float32([0, 1])
    scores = as_scores(buffer, TWO)
    buffer[0] = 5
    assert scores.argmax() == 1


def test_comparison_with_random_play():
    random = [-21, -20, -21, -19]
    assert compare_with_random([5, 12, 9], random) is None
    assert compare_with_random([5], [-21]) is None
    assert "-21.0, against -20.2" in compare_with_random([-21, -21], random)
    assert "chance could explain" in compare_with_random([-21, -18, -20], random)
    assert "no better than random" in compare_with_random([0, 0], [0, 0])
