"""A run's stages and its folder, on the toy task."""

import contextlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import typer.main
from processes import TINY
from toy import toy_demos
from typer.testing import CliRunner

import protox_lib as px
from protox_lib.cli import app
from protox_lib.pipeline import get_preset, runs
from protox_lib.pipeline.folders import claim
from protox_lib.pipeline.methods import choose_methods
from protox_lib.pipeline.runs import RunOptions, run_demos, run_game
from protox_lib.runtime import checkpoints
from protox_lib.runtime.devices import CPU

DEMOS, BOTH = toy_demos(8, 40), "protox-compact,protox,protox-untrained"


def options(folder, methods=BOTH, settings=None, **others):
    preset = get_preset("quick", TINY | (settings or {}))
    return RunOptions(folder, preset, CPU, methods=choose_methods(methods), **others)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module", autouse=True)
def plain_report():
    """Drawing takes longer than training here, and other tests look at the report."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            runs, "write_report", lambda path, *given, **_: path.write_text(str(given[2]))
        )
        yield


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, plain_report):
    run_demos(DEMOS, options(folder := tmp_path_factory.mktemp("unbroken")))
    return folder


@pytest.fixture
def folder(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "run")


@pytest.mark.parametrize("method", ["protox", "protox-compact"])
def test_a_runs_results_describe_the_files_that_it_left(unbroken, method):
    test, explainer = px.demos.split(DEMOS).test, px.load_explainer(unbroken, method=method)
    (row,) = [r for r in px.load_results(unbroken) if (r.method, r.metric) == (method, "fidelity")]
    assert np.mean(explainer.predict(test.states) == test.actions) == pytest.approx(row.value)


def test_the_best_explainer_is_the_default_and_an_absent_one_an_error(unbroken):
    for source, agent, best in [
        (unbroken, None, "protox-compact"),
        ("pong", "published", "protox-compact"),
        ("pong", None, "precedents"),
    ]:
        default, named = (px.load_explainer(source, agent=agent, method=m) for m in (None, best))
        assert repr(default) == repr(named)
    with pytest.raises(px.ProtoxError, match="has no precedents"):
        px.load_explainer(unbroken, method="precedents")


def test_a_run_that_is_stopped_in_every_stage_ends_like_an_unbroken_one(
    unbroken, tmp_path, monkeypatch
):
    save, stopped = checkpoints.save_arrays, []

    def save_and_stop(path, *arguments, **keywords):
        save(path, *arguments, **keywords)
        if (stage := path.stem.rpartition("-")[0]) not in stopped:
            stopped.append(stage)
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "save_arrays", save_and_stop)
    while not (tmp_path / "report.html").exists():
        with contextlib.suppress(KeyboardInterrupt):
            run_demos(DEMOS, options(tmp_path))
    assert {"encoder", "resnet-bc", "protox-compact", "protox"} <= set(stopped)
    assert files(tmp_path) == files(unbroken)
    assert not list(tmp_path.rglob("*.partial")) and not list(tmp_path.rglob("*.checkpoint"))


def test_a_changed_setting_redoes_its_stages_and_no_kill_could_leave_a_mixture(folder, monkeypatch):
    before, stages, seen = files(folder), set(folder.glob("stages/*.safetensors")), []
    for name in "replace", "unlink":

        def watched(*arguments, real=getattr(Path, name), **keywords):  # noqa: B008
            real(*arguments, **keywords)
            seen.append(files(folder))

        monkeypatch.setattr(Path, name, watched)
    run_demos(DEMOS, options(folder, settings={"pretrain.beta": 2}))
    after, new = files(folder), set(folder.glob("stages/*.safetensors")) - stages
    assert {path.name.rpartition("-")[0] for path in new} == {"encoder", "protox"}
    assert all(before[name] != after[name] for name in ("protox.safetensors", "run.json"))
    for then in seen:
        assert then.items() <= before.items() or then.items() <= after.items()
        assert "run.json" in then and ("report.html" not in then or then in (before, after))


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim(tmp_path, "pong"), pytest.raises(px.ProtoxError, match="Another run is using"):
        run_demos(DEMOS, options(tmp_path, overwrite=True))


@pytest.mark.parametrize("stage", [f"protox-compact-{'?' * 16}.safetensors", "lookup-*.answers"])
def test_a_damaged_stage_stops_the_run_and_replaces_nothing(unbroken, folder, stage):
    (path,) = folder.glob(f"stages/{stage}")
    path.write_bytes(path.read_bytes()[:-9] + b"123456789")
    with pytest.raises(px.ProtoxError, match=f"{path.name} is damaged"):
        run_demos(DEMOS, options(folder, settings={"play.episodes": 5}))
    assert files(folder) == files(unbroken)


def test_the_advice_for_a_damaged_marker_works(unbroken, folder):
    (folder / "run.json").write_text("{")
    with pytest.raises(px.ProtoxError, match="run.json is damaged.*--overwrite"):
        run_demos(DEMOS, options(folder))
    run_demos(DEMOS, options(folder, overwrite=True))
    assert files(folder) == files(unbroken)


def test_fewer_methods_keep_what_still_holds_and_set_aside_what_does_not(unbroken, folder):
    rows = run_demos(DEMOS, options(folder, "protox", {"compact.epochs": 1}))
    assert {"protox", "resnet-bc", "majority"} <= {row.method for row in rows}
    assert not {"protox-compact", "protox-untrained"} & {row.method for row in rows}
    name = "protox-compact.safetensors"
    assert files(folder / "earlier") == {name: files(unbroken)[name]}
    assert repr(px.load_explainer(folder)) == repr(px.load_explainer(unbroken, method="protox"))


def test_another_command_leaves_none_of_a_runs_files_beside_its_own(unbroken, folder):
    with claim(folder, "questions", overwrite=True) as draft:
        (draft / "report.html").write_text("answers")
    assert files(folder).keys() == {"run.json", "report.html"}
    assert files(folder / "earlier")["verdict.json"] == files(unbroken)["verdict.json"]


@pytest.mark.parametrize("changed", ["labels", "one frame", "frames and view"])
def test_other_data_of_the_same_name_does_not_replace_a_run(unbroken, folder, changed):
    frames = DEMOS.frames.copy()
    frames[-1 if changed == "one frame" else slice(None), :, 0, 0] = 9
    other = {
        "labels": replace(DEMOS, actions=2 - DEMOS.actions),
        "one frame": replace(DEMOS, frames=frames),
        "frames and view": replace(DEMOS, frames=frames, view=replace(DEMOS.view, crop=(1,) * 4)),
    }
    with pytest.raises(px.ProtoxError, match="holds a .*run of toy.*--overwrite"):
        run_demos(other[changed], options(folder))
    assert files(folder) == files(unbroken)


def test_changed_weights_are_another_agent_whose_own_play_is_recorded(tmp_path):
    folder, weights = tmp_path / "run", tmp_path / "w.npy"
    code = f"import numpy\nW = numpy.load({str(weights)!r})\n"
    code += "act = lambda screen: W[int(screen.sum()) // 7 % 2]\n"
    (tmp_path / "weighted.py").write_text(code)

    def attempt(actions, **others):
        np.save(weights, actions)
        small = {"record.steps": 120, "record.max_episode_steps": 40, "record.lanes": 1}
        how = options(folder, "precedents-demos", small, allow_weak=True, **others)
        run_game("freeway", how, agent=f"{tmp_path}/weighted.py:act", view=DEMOS.view)
        return set(px.load_demos(folder).actions)

    with pytest.raises(px.ProtoxError, match="no choice"):
        attempt([0, 0])
    assert attempt([0, 1]) == {0, 1}  # the run was unfinished, so its agent could be mended
    with pytest.raises(px.ProtoxError, match="finished run .* another agent"):
        attempt([1, 2])
    assert attempt([1, 2], overwrite=True) == {1, 2}
    assert json.loads((folder / "run.json").read_text())["view"]["size"] == 32


@pytest.mark.parametrize("game", ["breakout", "flappy-bird"])
@pytest.mark.parametrize("agent", [None, "expert"])
def test_a_game_without_an_agent_asks_for_one(tmp_path, game, agent):
    with pytest.raises(px.ProtoxError, match=f"No agent for {game} .* --agent"):
        run_game(game, options(tmp_path), agent=agent)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("methods", "message"),
    [("protx", "Choose from: .*protox-compact"), ("resnet-bc", "Add one of")],
)
def test_wrong_methods_are_refused_before_any_work(tmp_path, methods, message):
    with pytest.raises(px.ProtoxError, match=message):
        options(tmp_path, methods)


def test_help_shows_every_flag_whole_in_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name, command in typer.main.get_command(app).commands.items():
        text = CliRunner().invoke(app, [name, "--help"]).output
        listed = [flag for each in command.params for flag in each.opts + each.secondary_opts]
        assert [flag for flag in listed if flag[0] == "-" and flag not in text] == []
