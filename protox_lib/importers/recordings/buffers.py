"""Replay buffers: allocated whole and filled in part, or a ring that has wrapped round."""

import numpy as np

from protox_lib.importers.recordings.names import matching, named
from protox_lib.importers.recordings.options import AS_SAVED
from protox_lib.importers.recordings.rows import Rows, concatenate
from protox_lib.importers.recordings.steps import Notes
from protox_lib.importers.recordings.values import Fields
from protox_lib.runtime.errors import ProtoxError

OWNERS = ("next", "write", "insert", "cur", "curr", "current", "buffer", "mem", "memory")
VAGUE_POSITIONS = ("idx", "index", "head", "top", "cntr", "counter")  # alone, they may be anything
POINTERS = ("pos", "position", "ptr", "pointer", "cursor")
POSITIONS = (*POINTERS, *(owner + word for owner in OWNERS for word in POINTERS + VAGUE_POSITIONS))
SIGNS = ("full", "isfull", "size", "capacity", "maxsize", "buffersize", "memsize", "maxlen")


def in_order(
    arrays: dict[str, Rows], fields: Fields, given: str | None, notes: Notes
) -> dict[str, Rows]:
    """The filled rows, oldest first. ``arrays`` begins with the frames and the actions."""
    frames, *others = arrays.values()
    count = len(others[0])
    rows = [name for name, values in arrays.items() if len(values) >= count]  # a row a step
    position = _number(fields, POSITIONS + VAGUE_POSITIONS * bool(matching(fields, SIGNS))) or 0
    if given == AS_SAVED:
        position = 0
    elif given:
        if (number := _number(fields, (named(fields, given, "--order"),))) is None:
            raise ProtoxError(f"--order needs a ring buffer's position, and {given!r} is none.")
        position = number
    full, size = _number(fields, ("full", "isfull")), _number(fields, ("size",))
    if 0 < position < count and (full == 0 or size == position):
        empty = count - position
    else:
        small = (x for x in others if len(x) >= count and (x is others[0] or len(x.shape) < 3))
        empty = _empty_tail(frames, list(map(np.asarray, small)))
    if empty:
        notes.warn(f"The last {empty:,} rows were never filled, and were left out.")
        return arrays | {n: arrays[n].keep(np.arange(len(arrays[n]))[::-1] >= empty) for n in rows}
    if position % count and len(frames) == count:
        notes.assume(f"This is a ring buffer, whose oldest step is in row {position % count:,}.")
        new = np.arange(count) < position % count
        return arrays | {n: concatenate([arrays[n].keep(~new), arrays[n].keep(new)]) for n in rows}
    if not (position or given) and 0 < (vague := _number(fields, VAGUE_POSITIONS) or 0) < count:
        name = matching(fields, VAGUE_POSITIONS)[0]
        raise ProtoxError(
            f"{name!r} is {vague:,}. If a ring buffer writes there next, pass --order {name!r}. If "
            f"the rows are in the order of play, pass --order {AS_SAVED}."
        )
    return arrays


def _number(fields: Fields, names: tuple[str, ...]) -> int | None:
    values = (fields[name] for name in matching(fields, names)) if fields else ()
    numbers = (
        np.ravel(value)[0]
        for value in values
        if getattr(value, "shape", 0) == (1,) or np.isscalar(value)
    )
    return next((int(number) for number in numbers if number.dtype.kind in "biu"), None)


def _empty_tail(frames: Rows, others: list[np.ndarray]) -> int:
    """How many rows at the end have no frame and no action, and mark nothing."""
    if others[0].dtype.kind not in "biuf" or (others[0][-1] > 0).any():
        return 0
    tails = [
        _run((np.nan_to_num(x) == np.nan_to_num(x[-1])).reshape(len(x), -1).all(1)) for x in others
    ]
    if min(tails) < 2 and any(np.count_nonzero(x[-1]) for x in others):  # spare the frames a pass
        return 0
    blank = [not np.count_nonzero(frame) or np.all(frame != frame) for frame in frames]
    tail = min(_run(np.array(blank)), *tails)
    return tail if tail < len(others[0]) else 0


def _run(flags: np.ndarray) -> int:
    """How many flags at the end are true."""
    return int(np.cumprod(flags[::-1]).sum())
