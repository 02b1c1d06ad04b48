import json
import resource
import shutil
import signal
from dataclasses import fields

import numpy as np
import pytest
import typer.main
from processes import TINY, protox, start, tiny, wait_for
from typer.testing import CliRunner

import protox_lib as px
from protox_lib.cli import app
from protox_lib.evaluation.results import Row
from protox_lib.pipeline import get_preset
from protox_lib.pipeline.methods import choose_methods
from protox_lib.pipeline.runs import RunOptions, run_game
from protox_lib.runtime.devices import CPU

OUTPUTS = ["results.json", "recording.safetensors"] + [
    f"{model}.safetensors" for model in ("protox", "protox-compact", "resnet-bc")
]


def options(folder, methods=None, settings=None):
    preset = get_preset("quick", TINY | (settings or {}))
    return RunOptions(folder, preset, CPU, methods=choose_methods(methods))


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    return folder, protox("run", "pong", "--out", folder, *tiny())


def test_a_run_says_the_return_first_then_the_time_and_leaves_a_report(unbroken):
    folder, output = unbroken
    assert output.startswith("The agent's mean return is")
    assert "<html" in (folder / "report.html").read_text()
    rows = json.loads(protox("results", folder, "--json"))
    assert set(rows[0]) == {field.name for field in fields(Row)}
    assert {row["preset"] for row in rows} == {"quick (changed)"}
    assert {row["method"] for row in rows} == {
        *("expert", "protox", "protox-compact", "resnet-bc"),
        *("majority", "lookup", "nearest-neighbour", "protox-untrained"),
        *("random", "best-constant", "previous-action"),
    }


@pytest.mark.parametrize("method", ["protox", "protox-compact"])
def test_a_runs_results_describe_the_files_that_it_left(unbroken, method):
    folder = unbroken[0]
    test, explainer = px.load_demos(folder, "test"), px.load_explainer(folder, method=method)
    (row,) = [r for r in px.load_results(folder) if (r.method, r.metric) == (method, "fidelity")]
    assert np.mean(explainer.predict(test.states) == test.actions) == pytest.approx(row.value)


def test_a_run_that_is_stopped_in_every_stage_ends_like_an_unbroken_one(unbroken, tmp_path):
    command = ["run", "pong", "--out", tmp_path, *tiny()]

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "Free some space" in protox(*command, status=1, preexec_fn=full_disk)
    for stage, stop in [
        ("recording", signal.SIGKILL),
        ("encoder", signal.SIGKILL),
        ("resnet-bc", signal.SIGINT),
        ("protox-compact", signal.SIGTERM),
        ("protox", signal.SIGKILL),
    ]:
        pattern = f"stages/{stage}-{'?' * 16}"
        process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wait_for(lambda pattern=pattern: list(tmp_path.glob(f"{pattern}.checkpoint")), process)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[0]
        assert not list(tmp_path.glob(f"{pattern}.safetensors")), "the stage was not cut short"
    protox(*command)
    for name in OUTPUTS:
        assert (tmp_path / name).read_bytes() == (unbroken[0] / name).read_bytes(), name
    assert not list(tmp_path.rglob("*.partial")) and not list(tmp_path.rglob("*.checkpoint"))


def test_a_changed_setting_redoes_exactly_the_stages_that_rest_on_it(unbroken, tmp_path):
    folder = shutil.copytree(unbroken[0], tmp_path / "run")
    before = set(folder.glob("stages/*.safetensors"))
    protox("run", "pong", "--out", folder, *tiny(pretrain__beta=2))
    new = {
        path.name.rpartition("-")[0] for path in set(folder.glob("stages/*.safetensors")) - before
    }
    assert new == {"encoder", "protox", "resnet-bc-frozen"}
    assert (folder / "protox.safetensors").read_bytes() != (
        unbroken[0] / "protox.safetensors"
    ).read_bytes()


def test_two_runs_cannot_share_a_folder(tmp_path):
    first = start("run", "pong", "--out", tmp_path, *tiny())
    try:
        wait_for((tmp_path / "run.json").exists, first)
        first.send_signal(signal.SIGSTOP)
        assert "Another run is using" in protox("run", "pong", "--out", tmp_path, *tiny(), status=1)
    finally:
        first.kill()
        first.communicate()


@pytest.mark.parametrize(
    "stage", ["protox-compact-" + "?" * 16 + ".safetensors", "lookup-*.answers"]
)
def test_a_damaged_stage_stops_the_run_and_replaces_nothing(unbroken, tmp_path, stage):
    folder = shutil.copytree(unbroken[0], tmp_path / "run")
    (path,) = folder.glob(f"stages/{stage}")
    path.write_bytes(path.read_bytes()[:-9] + b"123456789")
    with pytest.raises(px.ProtoxError, match=f"{path.name} is damaged"):
        run_game("pong", options(folder))
    for name in OUTPUTS:
        assert (folder / name).read_bytes() == (unbroken[0] / name).read_bytes(), name


def test_fewer_methods_keep_what_still_holds_and_set_aside_what_does_not(unbroken, tmp_path):
    folder = shutil.copytree(unbroken[0], tmp_path / "run")
    rows = run_game("pong", options(folder, "protox", {"compact.epochs": 1}))
    assert {"protox", "resnet-bc", "majority"} <= {row.method for row in rows}
    assert not {"protox-compact", "protox-untrained"} & {row.method for row in rows}
    name = "protox-compact.safetensors"
    assert (folder / "earlier" / name).read_bytes() == (unbroken[0] / name).read_bytes()
    assert repr(px.load_explainer(folder)) == repr(px.load_explainer(unbroken[0], method="protox"))


@pytest.mark.parametrize("released", [False, True])
def test_another_agent_of_the_same_name_does_not_replace_a_finished_run(tmp_path, released):
    folder, agent = tmp_path / "run", tmp_path / f"same_name_{released}.py"

    def attempt(action):
        """An agent with one action is refused, but only after the folder has been accepted."""
        agent.write_text(f"def act(screen):\n    return {action}\n")
        with pytest.raises(px.ProtoxError) as refusal:
            run_game("pong", options(folder, settings={"record.steps": 300}), agent=f"{agent}:act")
        return str(refusal.value)

    assert "no choice" in attempt(0) and "no choice" in attempt(1)  # unfinished, so it may change
    (folder / "results.json").write_text("[]")
    if released:
        marker = json.loads((folder / "run.json").read_text())
        del marker["fingerprint"]
        (folder / "run.json").write_text(json.dumps(marker))
    assert "finished run of another agent" in attempt(2)
    assert "no choice" in attempt(1)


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
