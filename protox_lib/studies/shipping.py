"""The folder ``pretrained`` that the studies fill: files, results, and the manifest."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.stages import digest
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import (
    FORMAT_VERSION,
    check_version,
    copy_file,
    damaged,
    write_text,
    writing,
)
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.jobs import STUDIES, jobs_of

MANIFEST, RESULTS = "manifest.json", "results.json"


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _settings(preset: Preset) -> str:
    return digest(preset.name, preset.configs(), sorted(preset.changes))


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        check_version(folder / MANIFEST, manifest["version"])
        return {"settings": manifest.get("settings"), "files": dict(manifest["files"])}
    except (OSError, ValueError, KeyError, TypeError):
        return {"settings": None, "files": {}}  # nothing in the folder can be vouched for


def earlier_work(folder: Path, preset: Preset, *, overwrite: bool) -> Outcome:
    """What ``folder`` holds of the same settings. Other work is refused, or with leave dropped."""
    manifest, results = _manifest(folder), folder / RESULTS
    if manifest["settings"] != _settings(preset):
        if (results.exists() or manifest["files"]) and not overwrite:
            raise ProtoxError(
                f"{folder} holds results that are not known to be of this preset, these settings "
                "and this version. Choose another --out, or pass --overwrite to replace them all."
            )
        return Outcome([])
    files = {name: folder / name for name in manifest["files"] if (folder / name).exists()}
    for name, path in files.items():
        if _checksum(path) != manifest["files"][name]:
            raise damaged(path, "its checksum does not match")
    return Outcome(load_rows(results) if results.exists() else [], files)


def merged(earlier: Outcome, jobs: Sequence[Job], outcomes: Sequence[Outcome]) -> Outcome:
    """Earlier work, with the outcomes of some jobs in place of what those jobs gave before."""

    def labels(row: Row) -> tuple[object, ...]:
        where = row.study, row.game, row.agent, row.protocol
        return *where, row.method, row.variant, row.metric, row.seeds

    new = [row for outcome in outcomes for row in outcome.rows]
    # A study that ran whole on a game also replaces the rows there that it no longer gives.
    unfinished = {(job.study, job.game) for job in jobs_of(None) if job not in jobs}
    whole, again = {(job.study, job.game) for job in jobs} - unfinished, set(map(labels, new))
    kept = [r for r in earlier.rows if (r.study, r.game) not in whole and labels(r) not in again]
    order = {study: place for place, study in enumerate(STUDIES)}
    files = {name: path for each in (earlier, *outcomes) for name, path in each.files.items()}
    return Outcome(sorted(kept + new, key=lambda row: order.get(row.study, len(order))), files)


def recover(folder: Path) -> None:
    """Undo whatever a kill left of ``publish``."""
    with writing(folder):
        if (old := folder.with_name(f".{folder.name}.old")).exists() and not folder.exists():
            old.rename(folder)
        for ending in "old", "new":
            shutil.rmtree(folder.with_name(f".{folder.name}.{ending}"), ignore_errors=True)


def publish(folder: Path, work: Outcome, preset: Preset) -> None:
    """Build the whole folder beside its place, and swap it in. A user's own files move with it."""
    new, old = (folder.with_name(f".{folder.name}.{ending}") for ending in ("new", "old"))
    with writing(folder):
        folder.mkdir(exist_ok=True)
        shutil.copytree(folder, new, symlinks=True)
        ours = {new / name for name in _manifest(folder)["files"]}
        for path in ours & set(new.rglob("*")):
            path.unlink()
        for name, path in work.files.items():
            copy_file(path, new / name)
        save_rows(new / RESULTS, work.rows)
        files = {name: _checksum(new / name) for name in work.files}
        manifest = {"version": FORMAT_VERSION, "settings": _settings(preset), "files": files}
        write_text(new / MANIFEST, json.dumps(manifest, indent=1, sort_keys=True) + "\n")
        folder.rename(old)
        new.rename(folder)
        shutil.rmtree(old)
