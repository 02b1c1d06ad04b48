"""A user's own demonstrations, and a user's own agent in a Gymnasium environment."""

import os
import shutil

import gymnasium as gym
import numpy as np
import pytest
from processes import TINY, protox, tiny
from questions.signals import FEW, Signals, by_left, by_right, echo
from toy import toy_demos

import protox_lib as px
from protox_lib.evaluation import select

SETTINGS = TINY | {"small.epochs": 20, "small.demos_epochs": 10, "small.batch_size": 32}
SMALL = SETTINGS | {"record.steps": 300, "record.max_episode_steps": 20, "extra.steps": 60}
OPTIONS = {"size": 32, "depth": 1, "settings": SMALL, "random_share": 0, "device": "cpu"}
NAMES = ("<b>up</b>", "</script>&", "down")


@pytest.fixture(scope="module")
def arrays():
    demos = toy_demos()
    return {"obs": demos.frames[:, 0], "actions": demos.actions, "episode_ids": demos.episode_ids}


def test_a_file_in_and_a_portable_explainer_out(arrays, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")  # names that are not text
    data, run = folder / os.fsdecode(b"<i>donn\xe9es.npz"), folder / "run"
    folder.mkdir()
    np.savez(data, **arrays)
    before = data.read_bytes()
    options = ["--size=32", "--depth=2", "--colour", "--action-names", ",".join(NAMES)]
    assert "report.html" in protox("explain", data, "--out", run, *options, *tiny())
    assert data.read_bytes() == before
    report = (run / "report.html").read_text()
    assert "&lt;b&gt;up" in report and "<b>up" not in report and "&lt;i&gt;donn?es" in report

    moved = shutil.move(run / "precedents.safetensors", tmp_path / "elsewhere")
    shutil.rmtree(folder)
    explainer = px.load_explainer(moved)
    assert explainer.action_names == NAMES and explainer.view.state_shape == (6, 32, 32)
    assert explainer.prototype_picture(0).max() == 240
    picture = np.dstack([arrays["obs"][arrays["actions"] == 1][0]] * 3)
    assert "&lt;/script&gt;" in explainer.explain(picture, action=1)._repr_html_()


def test_the_same_data_in_another_layout_is_the_same_run(arrays, tmp_path):
    other = {
        "observations": arrays["obs"][..., None] / 255,
        "acts": np.eye(3)[arrays["actions"]],
        "dones": np.r_[np.diff(arrays["episode_ids"]), 1].astype(bool),
    }
    results = []
    for source in arrays, other:
        px.explain_demos(source, tmp_path, settings=SETTINGS, size=32, device="cpu")
        results.append(px.load_results(tmp_path))
    assert results[0] == results[1]
    unseen = {row.method: row.value for row in results[0] if row.metric == "unseen_fidelity"}
    assert unseen["precedents"] > unseen["majority"] + 0.3


@pytest.mark.parametrize(("key", "message"), [("actions", "no choice"), ("obs", "identical")])
def test_data_with_nothing_to_learn_is_refused(arrays, tmp_path, key, message):
    with pytest.raises(px.ProtoxError, match=message):
        px.explain_demos(arrays | {key: 0 * arrays[key] + 7}, tmp_path, settings=SETTINGS, size=32)
    assert not (tmp_path / "report.html").exists()


def test_one_episode_of_very_wide_frames_trains_and_the_report_says_so(arrays, tmp_path):
    source = {"obs": arrays["obs"][:120].repeat(128, axis=2), "actions": arrays["actions"][:120]}
    explainer = px.explain_demos(source, tmp_path, settings=TINY, size=32)
    assert "stretches" in (tmp_path / "report.html").read_text()
    assert explainer.prototype_picture(0).shape == (32, 4096, 3)


def test_load_demos_passes_on_the_readers_warnings(arrays):
    with pytest.warns(UserWarning, match="stretches"):
        px.load_demos({"obs": arrays["obs"], "actions": arrays["actions"]})


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    px.explain_agent(Signals(), by_left, folder := tmp_path_factory.mktemp("signals"), **OPTIONS)
    return folder


@pytest.fixture
def folder(explained, tmp_path):
    return shutil.copytree(explained, tmp_path / "run")


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than all the rest. This report holds only its notes."""

    def write(path, *given, notes, **others):
        path.write_text("\n".join(notes))

    monkeypatch.setattr("protox_lib.pipeline.runs.write_report", write)


def test_the_copy_plays_whole_games_and_is_checked_against_the_agent(explained):
    rows = select(px.load_results(explained), variant="")
    found = {(row.method, row.metric): row.value for row in rows}
    assert found["expert", "return"] == found["precedents", "return"] == 60  # not 20 steps' worth
    assert found["random", "return"] < 40
    relied = {key for key, value in found.items() if key[1].startswith("reliance/") and value}
    assert {("expert", "reliance/cell A2"), ("precedents", "reliance/cell A2")} <= relied
    assert {metric for method, metric in relied if method == "expert"} == {"reliance/cell A2"}


def test_the_recording_is_kept_and_the_copy_learns_from_no_held_out_episode(explained):
    demos, train, test = (px.load_demos(explained, name) for name in (None, "train", "test"))
    assert len(demos) == 300 and set(demos.rewards) == {1} and set(demos.lives) == {3}
    for step in range(len(test)):
        np.testing.assert_array_equal(test.agent_input(step), test.picture(step))
        assert (
            by_left(test.picture(step)) == test.actions[step] == (test.states[step, 0, 5, 5] > 99)
        )
    assert select(px.load_results(explained), method="precedents", variant="with the agent")
    sources = px.load_explainer(explained).prototype_sources
    assert sources[:, 0].max() <= train.episode_ids.max() + 3  # the extra play is three episodes


def test_the_same_agent_resumes_and_may_change_its_seed(explained, folder, no_report):
    times = {path: path.stat().st_mtime_ns for path in folder.rglob("stages/**/*.safetensors")}
    px.explain_agent(Signals(), lambda screen: by_left(screen), folder, **OPTIONS)
    assert px.load_results(folder) == px.load_results(explained)
    assert times == {p: p.stat().st_mtime_ns for p in folder.rglob("stages/**/*.safetensors")}
    px.explain_agent(Signals(), by_left, folder, seed=1, **OPTIONS)
    assert list(px.load_demos(folder).actions) != list(px.load_demos(explained).actions)


def late_slip():
    """Like by_left for the first 250 calls, which is longer than a fingerprint takes."""
    calls = iter(range(10**6))
    return lambda screen: by_left(screen) ^ (next(calls) == 250)


def sampler():
    coin = np.random.default_rng(0)
    return lambda screen: by_left(screen) ^ (coin.random() < 0.02)


@pytest.mark.parametrize("other", [lambda: by_right, late_slip, sampler])
def test_another_agent_does_not_replace_a_finished_run(explained, folder, other):
    with pytest.raises(px.ProtoxError, match="another agent.*--overwrite"):
        px.explain_agent(Signals(), other(), folder, **OPTIONS)
    assert (folder / "run.json").read_text() == (explained / "run.json").read_text()


def test_a_folder_is_checked_before_any_play(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(px.ProtoxError, match="thesis.txt"):
        px.explain_agent(env := Signals(), by_left, tmp_path, **OPTIONS)
    assert env.steps == 0


def test_a_recording_outlives_an_agent_that_fails_later(tmp_path, no_report):
    def failing(screen):
        if list(tmp_path.rglob("recording-*.safetensors")):
            raise RuntimeError("out of memory")
        return by_left(screen)

    with pytest.raises(px.ProtoxError, match="out of memory"):
        px.explain_agent(Signals(), failing, tmp_path, **OPTIONS)
    (path,) = tmp_path.rglob("recording-*.safetensors")
    made = path.stat().st_mtime_ns
    px.explain_agent(Signals(), by_left, tmp_path, **OPTIONS)
    assert [p.stat().st_mtime_ns for p in tmp_path.rglob("recording-*.safetensors")] == [made]


def test_a_weak_agent_stops_the_run_unless_it_is_allowed(tmp_path, no_report):
    def wrong(screen):
        return 1 - by_left(screen)

    with pytest.raises(px.ProtoxError, match="no better than random.*wrappers.*allow_weak=True"):
        px.explain_agent(Signals(), wrong, tmp_path, **OPTIONS)
    assert not list(tmp_path.rglob("recording*"))
    px.explain_agent(Signals(), wrong, tmp_path, allow_weak=True, **OPTIONS)
    assert "no better than random" in (tmp_path / "report.html").read_text()


class Lottery(Signals):
    """A game's score is doubled or lost, by its seed. The first two that count are unlucky."""

    def reset(self, *, seed=None, options=None):
        self.luck = 2 * (seed % 10 >= 2)
        return super().reset(seed=seed)

    def step(self, action):
        screen, reward, *others = super().step(action)
        return screen, self.luck * (reward - 0.5), *others


def test_a_noisy_agent_gets_more_games_and_a_fixed_screen_is_said_to_be(tmp_path, no_report):
    noise = np.random.default_rng(0)
    env = gym.wrappers.TransformObservation(Lottery(), lambda x: x + noise.random(), None)
    px.explain_agent(env, by_left, tmp_path, **OPTIONS)
    assert select(px.load_results(tmp_path), method="expert", metric="return")[0].value == 0
    report = (tmp_path / "report.html").read_text()
    assert "could not be checked" in report and "no better than random" not in report


class Features(Signals):
    observation_space = gym.spaces.MultiBinary(2)

    def _blink(self):
        super()._blink()
        return self.lit


def test_an_agent_that_reads_features_is_copied_from_what_is_rendered(tmp_path, no_report):
    px.explain_agent(Features(), lambda lit: int(lit[0]), tmp_path, **OPTIONS)
    assert select(px.load_results(tmp_path), method="precedents", metric="return")[0].value == 60
    assert "cannot be checked" in (tmp_path / "report.html").read_text()


def test_a_cut_game_and_a_long_memory_are_said_plainly(tmp_path, no_report):
    options = OPTIONS | {"settings": SMALL | {"record.steps": 2400, "small.epochs": 1}}
    px.explain_agent(
        Signals(length=500), echo(3), tmp_path, memory=True, allow_weak=True, **options
    )
    report = (tmp_path / "report.html").read_text()
    assert "games were cut at 80 steps" in report and "memory outruns" in report


def test_answers_are_replaced_only_by_those_of_the_same_agents(tmp_path):
    few = {"settings": FEW | {"question.steps": 20, "question.games": 1, "question.moments": 2}}
    px.question_agent(Signals(length=9), by_left, tmp_path, against=by_right, **few)
    for agent, against in (by_left, None), (by_right, by_right):
        with pytest.raises(px.ProtoxError, match="another agent.*--overwrite"):
            px.question_agent(Signals(length=9), agent, tmp_path, against=against, **few)
    px.question_agent(Signals(length=9), by_left, tmp_path, against=by_right, seed=1, **few)
    assert {row.seeds for row in px.load_results(tmp_path)} == {(1,)}
