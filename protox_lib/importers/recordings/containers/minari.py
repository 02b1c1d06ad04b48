"""Minari 0.5 datasets, in HDF5, Arrow or Parquet storage.

The files are read directly. ``minari.load_dataset`` loads whole episodes into memory, and if the
metadata lacks a space it builds the environment named there, which runs code of the file's choice.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from protox_lib.importers.recordings.containers import Opener, hdf5
from protox_lib.importers.recordings.containers.arrow import as_rows, read_batches
from protox_lib.importers.recordings.names import natural
from protox_lib.importers.recordings.rows import Rows, concatenate
from protox_lib.importers.recordings.safety import MAX_ACTIONS, inside
from protox_lib.runtime.errors import ProtoxError

HDF5_FILE = "main_data.hdf5"


def locate(name: str) -> Path | None:
    """The folder of a dataset id, or None if ``name`` is not shaped like one."""
    if not re.fullmatch(r"([-\w]+/)*[-\w]+-v\d+", name):
        return None
    root = Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari" / "datasets")
    if not (root / name).is_dir():
        raise ProtoxError(
            f"{name!r} does not exist, as a path or as a Minari dataset in {root}. "
            f"Fetch it with: minari download {name}"
        )
    return root / name


def data_folder(path: Path) -> Path | None:
    """The ``data`` folder, if ``path`` is a Minari dataset, that folder, or its HDF5 file."""
    for folder in (path.parent,) if path.name == HDF5_FILE else (path / "data", path):
        stored = (folder / HDF5_FILE).exists() or any(folder.glob("0/part-*"))
        if stored and (folder / "metadata.json").exists():
            return inside(path, "data") if folder.parent == path else folder
    return None


def read(folder: Path, opener: Opener) -> tuple[list[dict[str, Any]], range]:
    """The episodes in a ``data`` folder, and the actions that its space declares."""
    metadata = dict(json.loads(inside(folder, "metadata.json").read_bytes()))
    seen, acted = (json.loads(metadata.get(f"{x}_space", "{}")) for x in ("observation", "action"))
    episodes: dict[str, dict[str, Any]] = {}
    if (folder / HDF5_FILE).exists():
        for path, rows in hdf5.datasets(partial(opener.hdf5, inside(folder, HDF5_FILE))).items():
            if "/" in path:
                episode, name = path.split("/", 1)
                episodes.setdefault(episode, {})[name] = rows
    else:
        names = sorted((path.name for path in folder.iterdir() if path.name.isdigit()), key=natural)
        episodes = {name: _arrow_episode(folder, name, seen) for name in names}
    if len(episodes) < metadata.get("total_episodes", 0):
        raise EOFError(f"it has {len(episodes)} of its {metadata['total_episodes']} episodes")
    count = min(acted["n"], MAX_ACTIONS + 1) if acted.get("type") == "Discrete" else 0
    start = acted["start"] if count and "start" in acted else 0
    return list(episodes.values()), range(start, start + count)


def _arrow_episode(folder: Path, episode: str, space: dict[str, Any]) -> dict[str, Any]:
    """Headers are taken now. The values are read again when needed, so that no file stays open."""
    found = sorted((path.name for path in inside(folder, episode).glob("part-*")), key=natural)
    files = [inside(folder, Path(episode, name)) for name in found]

    def batches() -> Iterator[dict[str, Rows]]:
        for file in files:
            for batch in read_batches(file):
                observations = _leaves("observations", batch["observations"], space)
                yield dict(observations) | {"actions": as_rows("actions", batch["actions"])}

    def column(name: str) -> Rows:
        def pieces() -> Iterator[np.ndarray]:
            return (piece for batch in batches() for piece in batch[name].pieces())

        return replace(concatenate([batch[name] for batch in headers]), pieces=pieces)

    headers = [
        {name: replace(rows, pieces=lambda: iter(())) for name, rows in batch.items()}
        for batch in batches()
    ]
    arrays = {name: column(name) for name in headers[0]}
    # All columns have one length, so a false action pads the row of the final observation.
    return arrays | {"actions": np.asarray(arrays["actions"])[:-1]}


def _leaves(name: str, array: Any, space: dict[str, Any]) -> Iterator[tuple[str, Rows]]:
    """The parts of an observation. Arrow stores each flat; the space has its shape."""
    parts = space.get("subspaces")
    if parts is None:
        yield name, as_rows(name, array, tuple(space.get("shape", ())))
        return
    for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from _leaves(f"{name}/{key}", array.field(str(key)), part)
