"""Finished work, filed under a digest of all that it depends on, so that none goes stale."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock

from protox_lib.evaluation.results import load_rows
from protox_lib.runtime.files import PARTIAL, read_file, writing


def digest(*settings: Any) -> str:
    """A short name for some settings: JSON-able values and dataclasses."""
    text = json.dumps([version("protox-lib"), *settings], default=asdict, sort_keys=True)
    return xxhash.xxh3_64_hexdigest(text.encode())


@dataclass(frozen=True)
class Stages:
    """A folder of finished stages, and of the checkpoints of unfinished ones."""

    folder: Path

    def path(self, name: str, settings: Any) -> Path:
        """Where a stage's file is, or would be."""
        stem, _, ending = name.partition(".")
        return self.folder / f"{stem}-{digest(settings)}.{ending or 'safetensors'}"

    def get(self, name: str, settings: Any, make: Callable[[Path, Path], object]) -> Path:
        """The path of a stage's file. If it is missing, ``make(path, checkpoint)`` writes it.

        Jobs that share a stage wait for whichever of them reaches it first.
        """
        path = self.path(name, settings)
        if path.exists():
            # Reading it refuses a damaged file here, before it can be copied over a good one.
            (load_rows if path.suffix == ".json" else read_file)(path)
            return path
        lock, checkpoint = FileLock(path.with_suffix(".lock")), path.with_suffix(".checkpoint")
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        try:
            for leftover in self.folder.glob(f".{path.stem}.*{PARTIAL}"):  # of a killed attempt
                leftover.unlink()
            if not path.exists():
                make(path, checkpoint)
            checkpoint.unlink(missing_ok=True)
        finally:
            lock.release()
        return path
