"""Several ``protox reproduce`` commands in one folder. The jobs are stand-ins that cost nothing."""

import hashlib
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import protox_lib as px
from protox_lib.cli import app
from protox_lib.evaluation.results import Row
from protox_lib.pipeline.presets import BOOK, PAPER, get_preset
from protox_lib.studies import reproduce as module
from protox_lib.studies.job import Outcome
from protox_lib.studies.jobs import jobs_of


@pytest.fixture
def reproduce(tmp_path, monkeypatch):
    """Does some jobs, each of which gives one row and one file that hold ``value``."""

    def do(jobs, value, preset=BOOK, *, metric="fidelity", **options):
        def run_job(job, *_):
            (source := tmp_path / f"source-{value}").write_text(str(value))
            labels = job.study, job.game, job.player, job.protocol, job.model, "", metric
            row = Row(*labels, value, None, None, 1, (job.seed,), preset.name)
            return Outcome([row], {f"{job.game}/{job.study}": source})

        monkeypatch.setattr(module, "run_job", run_job)
        module.reproduce(jobs, tmp_path / "out", preset, device="cpu", say=len, **options)

    return do


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out/pretrained"


def held(folder):
    """The value of each study and game, on which the rows, files and manifest must agree."""
    rows = {f"{row.game}/{row.study}": row.value for row in px.load_results(folder)}
    files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.glob("*/*")}
    assert {name: int(content) for name, content in files.items()} == rows
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert json.loads((folder / "manifest.json").read_text())["files"] == checksums
    return rows


def test_a_study_or_a_game_replaces_only_its_own_rows_and_files(reproduce, folder):
    reproduce(jobs_of("sampling", "pong"), 1)
    (folder / "notes.txt").write_text("mine")
    reproduce(jobs_of("experts"), 2)
    reproduce(jobs_of("experts", "pong"), 3, metric="return")
    assert held(folder) == {"pong/sampling": 1, "pong/experts": 3, "seaquest/experts": 2}
    assert [row.study for row in px.load_results(folder)] == ["experts", "experts", "sampling"]
    assert (folder / "notes.txt").read_text() == "mine"


def test_one_job_replaces_only_its_own_rows(reproduce, folder):
    first, *others = jobs = jobs_of("ablation")
    reproduce(jobs, 1)
    reproduce([first], 2, overwrite=True)
    assert sorted(row.value for row in px.load_results(folder)) == [1] * len(others) + [2]


@pytest.mark.parametrize("epochs", [None, 5, BOOK.pretrain.epochs])  # the last undoes the tuning
def test_other_settings_are_refused_and_with_overwrite_never_mixed_in(reproduce, folder, epochs):
    other = get_preset("book", {"pretrain.epochs": epochs}) if epochs else PAPER
    reproduce(jobs_of("experts", "pong"), 1)
    marker = (folder.parent / "run.json").read_text()
    with pytest.raises(px.ProtoxError, match="--overwrite"):
        reproduce(jobs_of("sampling", "pong"), 2, other)
    assert held(folder) == {"pong/experts": 1}
    assert (folder.parent / "run.json").read_text() == marker
    reproduce(jobs_of("sampling", "pong"), 2, other, overwrite=True)
    assert held(folder) == {"pong/sampling": 2}


@pytest.mark.parametrize("renames", [0, 1])
def test_a_kill_while_publishing_loses_nothing(reproduce, folder, monkeypatch, renames):
    reproduce(jobs_of("experts"), 1)
    rename, left = Path.rename, [renames]

    def killed(path, to):
        if not left[0]:
            raise KeyboardInterrupt
        left[0] -= 1
        return rename(path, to)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", killed)
        reproduce(jobs_of("experts", "pong"), 2)
    reproduce(jobs_of("sampling", "pong"), 3)
    assert held(folder) == {"pong/experts": 1, "seaquest/experts": 1, "pong/sampling": 3}
    assert not list(folder.parent.glob(".pretrained*"))


def test_damage_is_refused_with_a_remedy_that_works(reproduce, folder):
    reproduce(jobs_of("experts"), 1)
    (folder / "pong/experts").write_text("spoiled")
    with pytest.raises(px.ProtoxError, match="damaged"):
        reproduce(jobs_of("sampling", "pong"), 2)
    (folder / "pong/experts").unlink()
    reproduce(jobs_of("experts", "pong"), 2)
    assert held(folder) == {"pong/experts": 2, "seaquest/experts": 1}

    (folder / "manifest.json").write_text("[")
    with pytest.raises(px.ProtoxError, match="--overwrite"):
        reproduce(jobs_of("experts"), 3)
    reproduce(jobs_of("experts"), 3, overwrite=True)
    assert set(held(folder).values()) == {3}


def test_the_command_sends_one_games_jobs_to_the_scheduler(reproduce, folder, monkeypatch):
    reproduce(jobs_of("sampling", "pong"), 1)
    sent = []

    def on_cluster(jobs, preset, stages, device, scheduler, say):
        sent.append((jobs, scheduler))
        return [module.run_job(job) for job in jobs]

    monkeypatch.setattr(module, "_on_cluster", on_cluster)
    command = ["reproduce", "experts", "--game=pong", "--scheduler=there", f"--out={folder.parent}"]
    CliRunner().invoke(app, command, catch_exceptions=False)
    assert sent == [(jobs_of("experts", "pong"), "there")]
    assert held(folder) == {"pong/sampling": 1, "pong/experts": 1}
