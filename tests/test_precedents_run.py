"""``protox run pong``, from recording to verdict."""

import json
import resource
import shutil
import signal
from dataclasses import fields

import numpy as np
import pytest
from processes import protox, start, tiny, wait_for

import protox_lib as px
from protox_lib.demos import Recording, StateView, recording, replay
from protox_lib.evaluation import Row, select, unseen_steps

VIEW = StateView((34, 16, 0, 0), 40)
COMMAND = ["run", "pong", "--methods=precedents,precedents-demos", "--crop=34,16,0,0", "--size=40"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("precedents")
    return folder, protox(*COMMAND, "--out", folder, *tiny())


def test_a_run_says_the_return_first_and_states_its_conditions(run):
    folder, output = run
    assert output.startswith("The agent's mean return is")
    assert "25% sticky actions" in (folder / "report.html").read_text()
    rows = json.loads(protox("results", folder, "--json"))
    assert set(rows[0]) == {field.name for field in fields(Row)}
    assert {row["preset"] for row in rows} == {"quick (changed)"}


def test_it_takes_a_view_and_checks_the_explainer_against_the_agent(run):
    assert px.load_explainer(run[0]).view == px.load_demos(run[0]).view == VIEW
    ball = select(px.load_results(run[0]), metric="reliance/ball", variant="")
    assert {row.method for row in ball} == {"expert", "precedents"}
    assert 'id="reliance"' in (run[0] / "report.html").read_text()


def test_a_full_disk_and_signals_change_nothing_in_the_end(run, tmp_path):
    command = [*COMMAND, "--out", tmp_path, *tiny()]

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    assert "Free some space" in protox(*command, status=1, preexec_fn=full_disk)
    for stage, stop in ("recording", signal.SIGKILL), ("extra-play", signal.SIGINT):
        pattern = f"stages/{stage}-{'?' * 16}"
        process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wait_for(lambda p=pattern: list(tmp_path.glob(f"{p}.checkpoint")), process)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[0]
        assert not list(tmp_path.glob(f"{pattern}.safetensors")), "the stage was not cut short"
    protox(*command)
    for path in [*run[0].glob("*.safetensors"), *run[0].glob("*.json")]:
        assert (tmp_path / path.name).read_bytes() == path.read_bytes(), path.name
    assert not list(tmp_path.rglob("*.partial")) and not list(tmp_path.rglob("*.checkpoint"))


def test_it_trains_only_what_was_asked_and_labels_both_variants(run):
    rows = select(px.load_results(run[0]), metric="unseen_fidelity")
    both = ["", "demonstrations only", "with the agent"]
    assert {
        m: sorted(r.variant for r in select(rows, method=m)) for m in {r.method for r in rows}
    } == {
        **dict.fromkeys(["precedents", "small-bc"], both),
        **dict.fromkeys(["lookup", "majority", "best-constant", "previous-action"], [""]),
        "illustrated": ["", "with the agent"],
    }
    main, labelled = (select(rows, method="precedents", variant=v)[0] for v in both[::2])
    assert main.value == labelled.value
    assert not list(run[0].glob("stages/*protox*")) and not list(run[0].glob("stages/encoder*"))


def test_every_method_is_scored_on_the_states_that_are_new_to_the_extra_play_too(run):
    train, val, test = (px.load_demos(run[0], name) for name in ("train", "val", "test"))
    (file,) = run[0].glob("stages/extra-play-*.safetensors")
    extra = replay(Recording.load(file), VIEW)
    unseen = unseen_steps(test, [train, val, extra])
    assert len(unseen) < len(unseen_steps(test, [train, val]))
    rows = select(px.load_results(run[0]), metric="unseen_fidelity")
    assert {row.n for row in rows} == {len(unseen)}
    right = px.load_explainer(run[0]).predict(test.states[unseen]) == test.actions[unseen]
    assert select(rows, method="precedents", variant="")[0].value == pytest.approx(right.mean())

    alone = px.load_explainer(run[0], method="precedents-demos")
    assert (train.steps_at(alone.prototype_sources) >= 0).all()


def test_the_verdict_is_printed_stored_and_shown(run):
    folder, output = run
    verdict, report = (
        json.loads((folder / "verdict.json").read_text()),
        (folder / "report.html").read_text(),
    )
    assert verdict["level"] in ("poor", "unknown") and verdict["version"] == 1
    assert verdict["headline"] in output and "picks the expert's move" in verdict["reasons"][0]
    assert "The agent is <b>expert</b>" in report and "Precedents (with the agent)" in report


def test_its_file_needs_no_emulator_and_no_other_file(run, tmp_path, monkeypatch):
    state = px.load_demos(run[0], "test").states[50]
    shutil.copy(run[0] / "precedents.safetensors", tmp_path)
    monkeypatch.setenv("PROTOX_CACHE", str(tmp_path / "empty"))
    monkeypatch.delattr(recording, "make_game")
    explainer = px.load_explainer(tmp_path)
    assert explainer.explain(state)._repr_html_().count("<img") >= 4
    assert explainer.prototype_picture(5).shape == (210, 160, 3)
    own = explainer.similarities(explainer.prototype_states[:20])
    np.testing.assert_allclose(np.diag(own), 1, atol=0.02)
