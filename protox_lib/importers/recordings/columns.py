"""What a table's columns of controls and of episode markers say."""

import re
from collections import Counter

import numpy as np

from protox_lib.importers.recordings.actions import as_number
from protox_lib.importers.recordings.gallery import whole_number
from protox_lib.importers.recordings.names import listing
from protox_lib.importers.recordings.steps import Notes
from protox_lib.importers.recordings.table import Table, filled
from protox_lib.runtime.errors import ProtoxError

FLAGS = {"": 0, "no": 0, "n": 0, "f": 0, "yes": 1, "y": 1, "t": 1, "x": 1}
NO_ID = r"[-+]?inf(inity)?|[-?#.*]+"  # as programs and people write "no value"


def _value(cell: str) -> float | None:
    return FLAGS.get(cell.casefold(), as_number(cell))


def combined(table: Table, controls: list[str]) -> list[str]:
    """Each row's controls as one cell. A blank is a missing value, except in a column of ticks."""
    columns, worded = [table.columns[name] for name in controls], False
    for name, cells in zip(controls, columns, strict=True):
        if words := [row for row, cell in enumerate(cells) if _value(cell) is None]:
            worded = True
            if any(as_number(cell) is not None for cell in cells):
                raise ProtoxError(
                    f"Line {table.lines[words[0]]} of {table.path} has {cells[words[0]]!r} under "
                    f"{name!r}, where other lines have numbers. Write one there, such as -0.5."
                )
    rows = zip(*columns, strict=True)
    if worded:
        return ["+".join(map("{}={}".format, controls, row)) for row in rows]
    needed = [at for at, cells in enumerate(columns) if any(x and _value(x) != 1 for x in cells)]
    return [str(list(map(_value, row))) if all(row[at] for at in needed) else "" for row in rows]


def _without_junk(ids: list[str], table: Table, name: str, notes: Notes) -> list[str]:
    """Blank what cannot be an id, and mention whatever else is unlike numbered ids."""
    counts = Counter(filter(None, ids))
    forms = {cell: re.sub(r"\d+", "0", cell) for cell in counts}
    tally = Counter(forms[cell] for cell in ids if cell)
    usual = next((form for form, n in tally.items() if "0" in form and 2 * n > tally.total()), None)
    odd = [cell for cell in counts if usual and forms[cell] != usual]
    junk = {cell for cell in counts if re.fullmatch(NO_ID, cell)}
    junk |= {cell for cell in odd if counts[cell] == 1}
    if junk:
        first = next(line for line, cell in zip(table.lines, ids, strict=True) if cell in junk)
        notes.warn(
            f"{name!r} holds {listing(sorted(junk), 3)}, first on line {first}. That is no "
            "episode's id, so the id above it was used. If that is wrong, write the id there."
        )
    if named_apart := [cell for cell in odd if cell not in junk]:
        notes.warn(
            f"Most ids under {name!r} are numbered alike, but not {listing(named_apart, 3)}. Each "
            "of those was read as an episode. If it is not one, write the right id there."
        )
    return ["" if cell in junk else cell for cell in ids]


def marker(table: Table, name: str, kind: str | None, notes: Notes) -> np.ndarray:
    """A column as episode ids, which are text, or as flags, which are numbers."""
    cells = table.columns[name]
    flags = list(map(_value, cells))
    odd = next((row for row, flag in enumerate(flags) if flag not in (0, 1)), None)
    if kind == "ids" or (kind is None and odd is not None):
        numbers = map(whole_number, cells)
        tidy = [cell if n is None else str(n) for cell, n in zip(cells, numbers, strict=True)]
        ids = [cell[:100].casefold() for cell in tidy]
        return np.array(filled(_without_junk(ids, table, name, notes)))
    if odd is not None:
        raise ProtoxError(
            f"Line {table.lines[odd]} of {table.path} has {cells[odd]!r} under {name!r}. Write 0 "
            "or 1 (or TRUE or FALSE) there, or choose another column with --episode-key."
        )
    return np.array(flags)
