"""Limits, and the other checks that make a stranger's file safe to open."""

import importlib
import os
from pathlib import Path
from types import ModuleType

from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.extras import missing_extra

MAX_STEPS = 10_000_000
MAX_SIDE = 8192  # pixels, of a frame's height or width
MAX_ACTIONS = 1000
MAX_OBSERVATION_BYTES = 256_000_000
MAX_WHOLE_BYTES = 1_000_000_000  # of an array or table that cannot be read in pieces
MAX_PICKLE_BYTES = 8_000_000_000  # once decompressed


def check_steps(count: int, what: str) -> None:
    """Refuse more steps than the limit."""
    if count > MAX_STEPS:
        raise ProtoxError(
            f"{what} has {count:,} steps, and the limit is {MAX_STEPS:,}. Save a part of it: "
            "some tens of thousands of steps are enough for an explainer."
        )


def check_frame(height: int, width: int, what: str) -> None:
    """Refuse a frame larger than the limit."""
    if max(height, width) > MAX_SIDE:
        raise ProtoxError(
            f"A frame of {what} is {height:,} by {width:,} pixels, and the limit is "
            f"{MAX_SIDE:,} a side. Save smaller frames."
        )


def check_bytes(size: int, what: str, limit: int = MAX_WHOLE_BYTES) -> None:
    """Refuse to allocate more than ``limit`` bytes."""
    if size > limit:
        raise ProtoxError(
            f"{what} would take {size // 10**6:,} MB in one piece, and the limit is "
            f"{limit // 10**6:,} MB. Check that it is the right data, or save less of it."
        )


def inside(folder: Path, name: str | Path) -> Path:
    """``folder / name``, unless that leads out of the folder by ``..``, a root or a link."""
    path = Path(os.path.realpath(folder / name))
    if not path.is_relative_to(os.path.realpath(folder)):
        raise ProtoxError(
            f"The path {str(name)!r} leads outside {folder}, so it was not opened. "
            "Copy the file into that folder, and refer to it by a relative path."
        )
    if path.exists() and not (path.is_file() or path.is_dir()):  # reading a pipe would never end
        raise ProtoxError(f"{path} is not an ordinary file. Replace it with one.")
    return path


def untrusted(what: str) -> ProtoxError:
    """The refusal of pickled data."""
    return ProtoxError(
        f"{what} is pickled, and opening a pickle can run any code. If you trust whoever made "
        "it, pass --trust-pickle. Otherwise ask for plain arrays in an .npz file."
    )


def optional(module: str, purpose: str) -> ModuleType:
    """Import a package of the ``formats`` extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra("formats", f"Reading {purpose}") from error
