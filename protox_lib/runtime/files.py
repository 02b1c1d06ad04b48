"""Files that are written whole or not at all, and that say what they are.

Every stored file is a safetensors file: named arrays and a JSON header, and never any code. The
header holds the kind of file, its format version, and a checksum of everything else.
"""

import json
import os
import tempfile
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors
import safetensors.numpy

from protox_lib.runtime.errors import ProtoxError

FORMAT_VERSION = 1
LATER_VERSIONS = {"precedents": 2}  # kinds whose format has changed. Each version still opens
PRETRAINED = Path(__file__).parents[1] / "pretrained"  # the shipped files; only ever read
PARTIAL = ".partial"  # the ending of a file that is still being written


def cache_folder() -> Path:
    """Where replayed frames and downloads go. ``PROTOX_CACHE`` moves it."""
    return Path(os.environ.get("PROTOX_CACHE") or platformdirs.user_cache_dir("protox"))


def scratch_folder() -> Path:
    """The cache if it can be written to, and otherwise the system's folder for temporary files."""
    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache_folder()).close()
    except OSError:
        return Path(tempfile.gettempdir())
    return cache_folder()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into advice."""
    try:
        yield
    except OSError as error:
        raise ProtoxError(
            f"Could not write {path}: {error.strerror or error}. Free some space or mend the "
            "permissions, then repeat the command: finished work is kept."
        ) from error


@contextmanager
def atomic(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write. It replaces ``path`` only once it is complete.

    If ``durable``, wait for the disk, so that a power cut cannot damage the file. A cached file,
    which is made again if its checksum fails, need not wait.
    """
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def copy_file(source: Path, path: Path) -> None:
    """Copy a file atomically."""
    with atomic(path) as temporary:
        temporary.write_bytes(source.read_bytes())


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically. A byte of a file's name that is not text becomes "?"."""
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace")


def _checksum(arrays: Mapping[str, np.ndarray], info: Mapping[str, Any]) -> int:
    total = zlib.crc32(json.dumps(info, sort_keys=True).encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), zlib.crc32(name.encode(), total))
    return total


def save_arrays(
    path: Path,
    kind: str,
    arrays: Mapping[str, np.ndarray],
    info: Mapping[str, Any] | None = None,
    *,
    durable: bool = True,
) -> None:
    """Store arrays and JSON-able ``info`` as a file of the given ``kind``, by ``atomic``."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    plain = json.loads(json.dumps(info or {}))
    header = {"kind": kind, "version": LATER_VERSIONS.get(kind, FORMAT_VERSION), "info": plain}
    header["checksum"] = _checksum(arrays, plain)
    with atomic(path, durable=durable) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, {"protox": json.dumps(header)}))


def check_version(path: Path, version: int, kind: str = "") -> None:
    """Refuse a file from a later release."""
    if version > (newest := LATER_VERSIONS.get(kind, FORMAT_VERSION)):
        raise ProtoxError(
            f"{path} has format version {version}, but this protox-lib reads up to version "
            f"{newest}. Upgrade protox-lib to open it."
        )


def damaged(path: Path, why: object) -> ProtoxError:
    """The error for a file that cannot be read."""
    return ProtoxError(
        f"{path} is damaged or was not written by protox-lib ({why}). Restore it from a copy, or "
        "delete it and repeat the command that made it."
    )


def read_file(path: Path) -> tuple[str, dict[str, np.ndarray], dict[str, Any]]:
    """A stored file's kind, arrays and info. A missing, damaged or newer one is refused by name."""
    if not path.is_file():
        raise ProtoxError(
            f"{path} does not exist. Check the path, or finish the run that makes it."
        )
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["protox"])
            check_version(path, header["version"], header["kind"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(arrays, header["info"]):
            raise damaged(path, "its checksum does not match")
        return header["kind"], arrays, header["info"]
    except (safetensors.SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, error) from error


def load_arrays(path: Path, *kinds: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Read what ``save_arrays`` wrote as one of ``kinds``."""
    found, arrays, info = read_file(path)
    if found not in kinds:
        raise ProtoxError(f"{path} is a file of kind {found!r}. Give one of kind {kinds[0]!r}.")
    return arrays, info
