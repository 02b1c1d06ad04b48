"""Probes, the forward model and feature maps against independent answers, and ``protox probe``."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import balanced_accuracy_score
from toy import toy_demos
from typer.testing import CliRunner

import protox_lib as px
from protox_lib.cli import app
from protox_lib.evaluation.results import select
from protox_lib.pipeline.presets import get_preset
from protox_lib.pipeline.probing import shipped_encoder
from protox_lib.probing.channels import tracking
from protox_lib.probing.forward_model import ForwardModel, component_correlation, spearman
from protox_lib.probing.labels import ABSENT, positions
from protox_lib.probing.methods import METHODS, load_encoder
from protox_lib.probing.probes import accuracy, balanced_accuracy, fit_probe
from protox_lib.probing.scoring import embed, majority_probe, shuffled_probe
from protox_lib.viz.probing import probe_table


def points(seed, count=1500):
    """A position hidden in a faint direction of eight features. Bucket 0 is the most common."""
    generator = np.random.default_rng(seed)
    place, noise = generator.random(count) ** 2, generator.normal(size=(count, 7))
    mixing = np.random.default_rng(9).normal(size=(8, 8))
    return np.c_[0.05 * place, noise] @ mixing, (4 * place).astype(int)


def test_a_probe_finds_a_faint_direction_and_the_controls_do_not():
    train, val, test = map(points, range(3))
    ids, common = np.arange(1500) // 100, np.mean(test[1] == 0)
    assert accuracy(fit_probe(train, val), *test, ids).value > 0.98
    assert accuracy(majority_probe(train, val), *test, ids).value == pytest.approx(common)
    assert accuracy(shuffled_probe(train, val), *test, ids).value == pytest.approx(common, abs=0.03)
    with pytest.raises(px.ProtoxError, match="one bucket"):
        fit_probe((train[0], 0 * train[1]), val)
    with pytest.raises(px.ProtoxError, match="No new validation frame"):
        fit_probe(train, (val[0][:0], val[1][:0]))


def test_scores_match_scikit_learn_and_leave_out_absent_objects():
    train, val, (features, labels) = ((x[:, :7], y) for x, y in map(points, range(3)))
    train = (np.c_[train[0], train[1] + train[0][:, 0]], train[1])
    features = np.c_[features, labels + val[0][:, 0] / 9 + features[:, 0]]
    probe = fit_probe(train, train)
    labels[::3], shown = ABSENT, np.arange(1500) % 3 > 0
    guesses, ids = probe.predict(features[shown]), np.arange(1500) // 100
    plain, even = (f(probe, features, labels, ids) for f in (accuracy, balanced_accuracy))
    assert (plain.value, plain.n) == (pytest.approx(np.mean(guesses == labels[shown])), 1000)
    assert even.value == pytest.approx(balanced_accuracy_score(labels[shown], guesses))
    assert even.low < even.value < even.high and even.value != pytest.approx(plain.value)


def test_spearman_matches_scipy_with_ties():
    generator = np.random.default_rng(0)
    x = generator.integers(9, size=300)
    y = np.exp(x / 3) + generator.integers(20, size=300)
    found = spearman(x, y, np.arange(300) // 10)
    assert found.value == pytest.approx(spearmanr(x, y).statistic)
    assert found.low < found.value < found.high


def test_a_components_sign_comes_from_validation_data():
    place, ids = np.linspace(0, 1, 50), np.zeros(50)
    for sign in 1, -1:
        part = sign * np.c_[place**3, -2 * place], np.where(place < 0.1, np.nan, place)
        assert component_correlation(part, part, ids).value == pytest.approx(1)
        assert component_correlation(part, (-part[0], part[1]), ids).value == pytest.approx(-1)


def test_the_forward_model_recovers_a_linear_world_and_runs_free():
    demos, generator = toy_demos(), np.random.default_rng(0)
    turn, push = np.array([[0.9, 0.3], [-0.3, 0.9]]), generator.normal(size=(9, 2))
    states = generator.normal(size=(len(demos), 2))  # every episode starts somewhere new
    for step in np.flatnonzero(demos.times > 0):
        states[step] = turn @ states[step - 1] + push[demos.actions[step - 1]]
    model = ForwardModel.fit(states, demos)
    predicted, steps = model.roll_out(states, demos)
    assert predicted.shape[0] == 10 and predicted == pytest.approx(states[steps], abs=1e-6)
    # Only a rollout's first embedding is read.
    spoiled = np.where((demos.times == 0)[:, None], states, 99)
    first = demos.times[steps[0]] == 1
    assert model.roll_out(spoiled, demos)[0][:, first] == pytest.approx(predicted[:, first])


def test_tracking_is_one_for_a_peak_that_follows_and_zero_for_one_that_stays():
    maps, places = np.zeros((5, 2, 4, 4)), np.array([0.1, 0.3, 0.5, 0.7, np.nan])
    maps[np.arange(4), 0, np.arange(4), 2] = maps[:, 1, 1, 1] = 1
    assert tracking(maps, places, "y") == pytest.approx([1, 0])
    assert tracking(maps, places, "x") == pytest.approx([0, 0])


def test_a_misspelt_position_or_axis_is_refused():
    demos = px.load_demos("pong", split="test").subset(slice(3))
    for variable in "bal_y", "ball_z", "ball":
        with pytest.raises(px.ProtoxError, match="ball_x"):
            positions(demos, variable)
    with pytest.raises(px.ProtoxError, match="no axis"):
        tracking(np.zeros((5, 2, 4, 4)), np.zeros(5), "Y")


def test_the_command_measures_every_encoder_by_day_and_by_night(tmp_path):
    pytest.importorskip("flappy_bird_gymnasium")
    sizes = {"size": 16, "width": 2, "train_frames": 150, "held_out_frames": 200, "epochs": 1}
    command = ["probe", "flappy-bird", "--out", str(tmp_path / "run")]
    command += [word for k, v in sizes.items() for word in ("--set", f"probing.{k}={v}")]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    rows = px.load_results(tmp_path / "run")
    assert {(row.method, row.variant) for row in select(rows, metric="probe_accuracy/pipe_x")} == {
        (method, place)
        for method in (*METHODS, "majority", "shuffled")
        for place in ("", "flappy-bird-night")
    }
    assert len(select(rows, metric="spearman_predicted/bird_y")) == len(METHODS)
    assert load_encoder(tmp_path / "run" / "tdc.safetensors")[0].width == 2
    assert CliRunner().invoke(app, command).output == result.output
    assert json.loads((tmp_path / "run" / "run.json").read_text())["version"] == 1


def test_bad_games_and_sizes_are_refused_before_anything_is_written(tmp_path):
    result = CliRunner().invoke(app, ["probe", "breakout", "--out", str(tmp_path / "run")])
    assert "Choose one of: flappy-bird" in str(result.exception) and not list(tmp_path.iterdir())
    with pytest.raises(px.ProtoxError, match="multiple of 16"):
        get_preset("quick", {"probing.size": 84})
    with pytest.raises(px.ProtoxError, match="only tested on"):
        px.load_demos("flappy-bird-night", split="train")


def test_the_shipped_rows_follow_from_the_shipped_encoder():
    pytest.importorskip("flappy_bird_gymnasium")
    parts = [px.load_demos("flappy-bird", split=name) for name in ("train", "val", "test")]
    assert len({episode for part in parts for episode in part.episode_ids}) == sum(
        len(set(part.episode_ids)) for part in parts
    )
    method = "multi-head-colour"
    frames = [*parts, px.load_demos("flappy-bird-night")]
    train, val, *tests = (embed(shipped_encoder("flappy-bird", method), part) for part in frames)
    probe = fit_probe(train.labelled("bird_y"), val.labelled("bird_y"))
    for place, test in zip(("", "flappy-bird-night"), tests, strict=True):
        labels = {"method": method, "variant": place, "metric": "probe_accuracy/bird_y"}
        [row] = select(px.load_results(), seeds=(0,), **labels)
        found = accuracy(probe, *test.labelled("bird_y"), test.demos.episode_ids)
        assert (found.value, found.n) == (pytest.approx(row.value, abs=0.01), row.n)


def test_the_table_keeps_sonics_published_figures_apart_from_ours():
    [row, *_] = select(px.load_results(), study="probing", method="vae", game="mario-1-1")
    row = replace(row, metric="probe_accuracy/player_y", variant="", value=0.123)
    html = probe_table([row], ["probe_accuracy"], ["mario-1-1", "sonic-act-1"]).html
    mario, sonic = html.split(">VAE<")[1].split("<td>")[1:3]
    assert "12.3%" in mario and "published" not in mario and "published: 53.8%" in sonic
