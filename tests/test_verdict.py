"""Data with nothing to learn must not earn a good verdict, and intervals must cover."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from toy import toy_demos

import protox_lib as px
from protox_lib.baselines.controls import BestConstant, PreviousAction
from protox_lib.evaluation import Row, estimate, intervals, judge
from protox_lib.evaluation.agreement import active_fidelity, balanced_fidelity, lead
from protox_lib.evaluation.copies import near_copies
from protox_lib.evaluation.likeness import resemblance
from protox_lib.viz import results_table
from protox_lib.viz.report import mapped_actions

SETTINGS = {"small.width": 4, "small.demos_epochs": 6, "small.batch_size": 64}


def verdict_on(folder, frames, actions, episodes):
    data = {"obs": frames.astype(np.uint8), "actions": actions, "episode_ids": episodes}
    px.explain_demos(data, folder, methods="precedents", settings=SETTINGS, size=32, depth=1)
    return json.loads((folder / "verdict.json").read_text())


@pytest.fixture(scope="module")
def toy():
    demos = toy_demos(24, 60)
    return demos.frames[:, 0].copy(), demos.actions, demos.episode_ids


def test_a_task_that_can_be_learned_is_trusted(toy, tmp_path):
    frames = toy[0].copy()
    frames[:, :2, :2] = np.random.default_rng(0).integers(256, size=(len(frames), 2, 2))  # all new
    assert verdict_on(tmp_path, frames, *toy[1:])["level"] in ("good", "fair")


def test_labels_that_only_repeat_the_previous_action_are_not_trusted(toy, tmp_path):
    frames, _, episodes = toy
    actions = (np.arange(len(frames)) + 20) // 45 % 2
    frames = frames.copy()
    frames[:, :6, :6] = 255 * np.roll(actions, 1)[:, None, None]  # the screen shows the last one
    found = verdict_on(tmp_path, frames, actions, episodes)
    assert found["level"] == "poor" and "changes of action" in found["headline"]
    assert "of 8 changes of action, which are too few" in " ".join(found["reasons"])


def test_one_episode_repeated_with_noise_is_not_new(toy, tmp_path):
    frames, actions, episodes = toy
    again = np.arange(len(frames)) % 60
    noise = np.random.default_rng(0).integers(-1, 2, frames.shape)
    found = verdict_on(tmp_path, frames[again] + noise, actions[again], episodes)
    assert (
        found["level"] == "unknown" and "100.0% of the test states repeat" in found["reasons"][-1]
    )


def test_labels_that_ignore_the_frames_are_not_trusted(toy, tmp_path):
    """The agent's habit changes halfway, so the training majority is a weak control."""
    frames, _, episodes = toy
    rare = np.random.default_rng(0).random(len(frames)) < 0.02
    frames = frames.copy()
    frames[:, 0] = 10 * episodes[:, None]
    found = verdict_on(tmp_path, frames, (episodes > 9) ^ rare, episodes)
    assert found["level"] == "poor" and "guessing one action" in found["headline"]


def rows(**changes):
    figures = {
        "ours unseen_fidelity": 0.96,
        "ours balanced_fidelity": 0.9,
        "ours sensitivity": 0.8,
        "ours return": 19,
        "expert return": 20,
        "random return": -20,
        "best-constant unseen_fidelity": 0.5,
        "previous-action unseen_fidelity": 0.7,
    } | changes
    return [
        Row(
            "run",
            "g",
            "a",
            "p",
            name.split()[0],
            "",
            name.split()[1],
            v,
            v - 0.02,
            v + 0.02,
            500,
            (0,),
            "q",
        )
        for name, v in figures.items()
    ]


@pytest.mark.parametrize(
    ("changes", "level", "words"),
    [
        ({}, "good", "closely"),
        ({"ours return": 5}, "fair", "with care"),
        ({"ours return": -19}, "poor", "plays far worse"),
        ({"ours balanced_fidelity": 0.4}, "poor", "rarer actions"),
        ({"ours sensitivity": 0.1}, "poor", "changes of action"),
        ({"previous-action unseen_fidelity": 0.97}, "fair", "with care"),
        ({"best-constant unseen_fidelity": 0.95}, "poor", "guessing"),
        ({"best-constant unseen_fidelity": 0.95, "ours lead/best-constant": 0.021}, "good", ""),
        ({"ours lead/best-constant": 0.01}, "poor", "guessing"),
        (
            {"ours unseen_fidelity/moves": 0.9, "best-constant unseen_fidelity/moves": 0.89},
            "poor",
            "",
        ),
    ],
)
def test_each_weakness_lowers_the_verdict(changes, level, words):
    verdict = judge(rows(**changes), "ours")
    assert verdict.level == level and words in verdict.headline


@pytest.mark.parametrize("episodes", [3, 5, 10])
@pytest.mark.parametrize("kind", ["middling shares", "shares near one", "returns"])
def test_intervals_hold_the_truth(kind, episodes, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 100)
    generator, held = np.random.default_rng(0), []
    for _ in range(400):
        if kind == "returns":
            truth, found = 5, estimate(generator.normal(5, 3, episodes), np.arange(episodes))
        else:
            a, b = (14, 6) if kind == "middling shares" else (48, 2)
            right = generator.random((episodes, 100)) < generator.beta(a, b, (episodes, 1))
            truth, found = a / (a + b), estimate(right.ravel(), np.arange(episodes).repeat(100))
        held.append(found.low <= truth <= found.high)
    assert 0.915 <= np.mean(held) <= 0.995  # 400 trials measure 95% to within about 2 points


def test_two_episodes_get_no_interval_and_perfect_ones_still_get_a_wide_one():
    assert estimate(np.array([1.0, 2]), np.arange(2)).low is None
    found = estimate(np.ones(6, bool), np.arange(6) // 2)
    assert (found.low, found.high) == pytest.approx((0.025 ** (1 / 6), 1))


def test_the_new_metrics_and_controls_by_hand():
    demos = replace(toy_demos(2, 4), actions=np.array([0, 0, 1, 0, 2, 2, 0, 0]))
    ours, previous = np.array([0, 0, 1, 0, 0, 2, 1, 0]), PreviousAction().choices(demos, None)
    assert previous.tolist() == [0, 0, 0, 1, 0, 2, 2, 0]
    assert set(BestConstant().choices(demos, np.array([3, 4, 5]))) == {2}
    assert active_fidelity(ours, demos)[::3] == (2 / 3, 3)
    assert lead(ours, previous, demos).value == (6 - 4) / 8

    demos = toy_demos()
    guesses = np.where(np.arange(len(demos)) % 3, demos.actions, 0)
    expected = balanced_accuracy_score(demos.actions, guesses)
    assert balanced_fidelity(guesses, demos).value == pytest.approx(expected)


def test_near_copies_are_those_of_comparing_every_pair():
    demos, generator = toy_demos(6, 60), np.random.default_rng(0)
    known = demos.subset(slice(240))
    noise = generator.integers(-3, 4, demos.frames.shape) + 2
    test = replace(demos, frames=(demos.frames + noise).astype(np.uint8)).subset(slice(180, None))
    states = known.states[:].astype(np.int16)
    expected = [(np.abs(states - state).max(axis=(1, 2, 3)) <= 8).any() for state in test.states]
    assert near_copies(test, [known]).tolist() == expected and 60 <= sum(expected) < len(test)


def test_resemblance_is_one_for_the_state_itself_and_half_for_a_random_one():
    demos = toy_demos(20, 50)
    places = np.random.default_rng(0).normal(size=len(demos))
    demos = replace(demos, truths=lambda frames: {"x": places[frames]})
    train, test = demos.subset(slice(600)), demos.subset(slice(600, None))
    assert resemblance(test, test, train).value == 1
    assert resemblance(test, train.subset(slice(400)), train).value == pytest.approx(0.5, abs=0.05)


def test_a_figure_from_a_handful_of_states_is_marked():
    many = rows()[2]
    assert "†" not in results_table([many], ["sensitivity"]).html
    assert "80.0% †" in results_table([replace(many, n=14)], ["sensitivity"]).html


def test_maps_are_drawn_for_the_moves_and_not_for_waiting():
    predicted = np.repeat([0, 1, 2, 4, 5], [50, 40, 6, 5, 4])
    assert mapped_actions(predicted, np.array([0, 0, 1, 2, 1, 2])) == [2, 5]
    assert mapped_actions(predicted[:90], None) == [1, 0]
