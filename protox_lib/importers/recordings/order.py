"""The order of play of a table's rows. It is their own, unless a column gives another."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from protox_lib.importers.recordings.actions import as_number
from protox_lib.importers.recordings.gallery import numbers_in, whole_number
from protox_lib.importers.recordings.images import image_files
from protox_lib.importers.recordings.names import matching, natural
from protox_lib.importers.recordings.steps import Notes
from protox_lib.importers.recordings.table import Table, filled

STEPS = ("step", "timestep", "t", "stepid", "stepindex", "stepnumber")
VAGUE_TIMES = ("time", "timems", "times", "seconds", "elapsed")  # or a duration, or a countdown
TIMES = ("timestamp", "datetime", "timestampms", *VAGUE_TIMES)
JUMPIER = 4 / 3  # an order in which pictures change this much more is not the order of play


def _moment(cell: str) -> float | None:
    try:
        return datetime.fromisoformat(cell).timestamp() if ":" in cell else as_number(cell)
    except ValueError:
        return None


def clock(table: Table, frames: str | None) -> tuple[str, np.ndarray] | None:
    """The column that counts steps or tells the time. Evenly spaced frame numbers count steps."""
    steps, times = matching(table.columns, STEPS), matching(table.columns, TIMES)
    for name in filter(None, [*steps, frames, *times]):
        values = np.array([whole_number(x) or _moment(x) for x in filled(table.columns[name])])
        if values.dtype != object and np.ptp(values) and (name != frames or _counted(values)):
            return name, values
    return None


def _counted(numbers: np.ndarray) -> bool:
    strides = np.diff(np.unique(numbers))
    return bool(len(strides) and np.mean(strides == np.median(strides)) >= 0.7)


def restarts(moments: np.ndarray) -> np.ndarray | None:
    """A number for each run, if the clock only ever rises or starts again."""
    runs = np.split(moments, np.flatnonzero(np.diff(moments) < 0) + 1)
    again = (len(old) > 1 and new[0] < old[1] and new[-1] >= old[0] for old, new in pairwise(runs))
    return np.repeat(range(len(runs)), list(map(len, runs))) if all(again) else None


def order_of_play(
    episodes: list[str],
    column: tuple[str, np.ndarray] | None,
    images: Sequence[Path | None],
    notes: Notes,
) -> list[int]:
    """The rows, episode by episode. ``column`` is the ``clock``. File names never decide."""
    rows, ids = list(range(len(episodes))), list(dict.fromkeys(episodes))
    rank = {x: at for at, x in enumerate(sorted(ids, key=natural) if _alike(ids) else ids)}
    grouped = sorted(rows, key=lambda row: rank[episodes[row]])
    # An id that returns after a long while is a new episode, as when a log is appended to.
    if sum(a != b for a, b in pairwise(episodes)) >= max(len(ids), len(rows) / 4):
        notes.assume("The episodes' rows were interleaved, and each episode's were put together.")
        rows = grouped
    if column is None:
        names = [str(image.with_suffix("")) for row in rows if (image := images[row])]
        numbers = _last_numbers(names)
        if _alike(names) and _counted(numbers) and restarts(numbers) is None:
            notes.warn(
                "The rows were taken as the order of play, although the frames' numbers are in "
                "another. If the table was sorted or shuffled, add a column 'step'."
            )
        return rows
    name, moments = column
    timed = sorted(grouped, key=lambda row: (rank[episodes[row]], moments[row]))
    if timed == grouped or restarts(moments[rows]) is not None:
        return rows
    sure = len(set(zip(episodes, moments, strict=True))) > 0.9 * len(rows)
    if sure and matching([name], VAGUE_TIMES):
        sure = any(images) and _change(timed, rows, images) < JUMPIER
    if sure:
        notes.warn(f"The rows were out of order, and were sorted by {name!r}.")
        return timed
    notes.warn(
        f"The rows were taken as the order of play, although {name!r} does not rise with them: it "
        "looks like a duration or a countdown. If it gives the order, sort the table by it."
    )
    return rows


def _last_numbers(names: list[str]) -> np.ndarray:
    return np.array([(numbers_in(name) or [0])[-1] for name in names], float)


def _alike(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers."""
    return len({re.sub(r"\d+", "0", name) for name in names}) == 1 and bool(names[0])


def _change(order: list[int], other: list[int], images: Sequence[Path | None]) -> float:
    """How much neighbours' pictures differ in one order, as a share of how much in the other."""
    ours, theirs = ({(min(pair), max(pair)) for pair in pairwise(rows)} for rows in (order, other))
    means = []
    for pairs in sorted(ours - theirs), sorted(theirs - ours):
        files = [[images[row] for row in pair] for pair in pairs[:: len(pairs) // 50 + 1]]
        both = (image_files("the frames", [a, b]) for a, b in files if a and b)
        changes = [np.abs(np.subtract(*rows, dtype=np.float32)).mean() for rows in both]
        means.append(np.mean(changes or [0]) + 1e-6)
    return float(means[0] / means[1])


def jumps(names: list[str], starts: np.ndarray, notes: Notes) -> np.ndarray:
    """True where evenly numbered frames skip a number within an episode."""
    strides = np.diff(_last_numbers(names))
    within = strides[~starts[1:]]
    usual = np.median(within) if len(within) else 0
    if not _alike(names) or usual <= 0 or within.min() < 0 or np.mean(within != usual) > 0.3:
        return np.zeros(len(names), bool)  # timestamps, say, which are never even
    if (odd := ~starts[1:] & (strides > 1.5 * usual)).any():
        notes.warn(
            f"The frames' numbers jump {odd.sum():,} times within an episode, first at "
            f"{Path(names[odd.argmax() + 1]).name!r}. No state reaches back across a jump."
        )
    return np.r_[False, odd]
