"""A folder of frames, and a table with the action for each."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from protox_lib.demos.readers.actions import as_number
from protox_lib.demos.readers.episodes import find_starts, marker_kinds
from protox_lib.demos.readers.formats import atari_head
from protox_lib.demos.readers.gallery import Gallery, files_under, numbers_in, whole_number
from protox_lib.demos.readers.images import IMAGE_SUFFIXES, image_files
from protox_lib.demos.readers.names import (
    ACTIONS,
    FRAMES,
    action_key,
    listing,
    matching,
    named,
    natural,
    only,
)
from protox_lib.demos.readers.options import ReadOptions
from protox_lib.demos.readers.safety import inside
from protox_lib.demos.readers.source import Notes, Source
from protox_lib.demos.readers.table import TABLE_SUFFIXES, Table, find_header, no_header, read_table
from protox_lib.runtime.errors import ProtoxError

FILES = ("file", "filename", "filepath", "path", "imagepath", "framepath", "imagefile", "framefile")
NUMBERS = ("frameid", "framenumber", "frameno", "frameindex", "frameidx", "imageid")
STEPS = ("step", "timestep", "t")
FLAGS = {"": 0, "no": 0, "n": 0, "f": 0, "yes": 1, "y": 1, "t": 1, "x": 1}
NO_ID = r"[-+]?inf(inity)?|[-?#.*]+"  # as programs and people write "no value"


class Step(NamedTuple):
    """A row of the table, with its image if that was found."""

    row: int
    episode: str
    image: Path | None
    action: str


def read(path: Path, options: ReadOptions, notes: Notes) -> Source:
    """``path`` is the table, or a folder that holds one table."""
    table = _table(path, options)
    actions = table.columns[action_key(table.columns, options.action_key)]
    kinds = marker_kinds(table.columns, options.episode_key)
    markers = {name: _marker(table, name, kind, notes) for name, kind in kinds.items()}
    ids = [name for name, values in markers.items() if values.dtype.kind == "U"]
    episodes = markers[ids[0]].tolist() if ids else [""] * len(actions)
    gallery = Gallery(path if path.is_dir() else path.parent, table.path)
    images = _images(table, gallery, episodes, options, notes)
    steps = list(map(Step, range(len(actions)), episodes, images, actions))
    steps = _in_order(_without_repeats(steps, table, notes), table)

    order = [step.row for step in steps]
    markers = {name: values[order] for name, values in markers.items()}
    folders = _filled([str(step.image.parent) if step.image else "" for step in steps])
    if not markers and 1 < len(set(folders)) <= len(steps) / 2:
        markers, kinds = {"the frames' folders": np.array(folders)}, {"the frames' folders": "ids"}
    episode_ids = np.cumsum(find_starts(markers, kinds, len(steps), notes))

    kept = _usable(steps, table, gallery, notes)
    paths = [image for at in kept if (image := steps[at].image)]
    head = atari_head.is_atari_head(table) and not options.action_key
    return Source(
        "Atari-HEAD" if head else "frames and a table",
        image_files("the frames", paths),
        np.array([steps[at].action for at in kept], object),
        starts=np.diff(episode_ids[kept], prepend=0) != 0,
        gaps=(np.diff(kept, prepend=-1) != 1) | _jumps(paths, episode_ids[kept], notes),
        action_names=atari_head.ACTION_NAMES if head else None,
    )


def _table(path: Path, options: ReadOptions) -> Table:
    paths = [path]
    if path.is_dir():
        paths = files_under(path, TABLE_SUFFIXES)
        for found in paths:
            inside(path, found.relative_to(path))
    if not paths:
        raise ProtoxError(
            f"{path} holds no table of actions. Add a CSV file with the columns 'frame' and "
            "'action' or, if the data is in an .npz or HDF5 file, give that file's path."
        )
    wanted = [options.action_key] if options.action_key else ACTIONS
    headers = {found: header for found in paths if (header := find_header(found, wanted))}
    if not headers:
        raise no_header(min(paths, key=lambda found: found.suffix == ".txt"))
    if len(headers) > 1:
        raise ProtoxError(
            f"{path} holds several tables of actions: "
            f"{listing(str(found.relative_to(path)) for found in headers)}. Give the path of one."
        )
    table = read_table(*headers.popitem())
    if not table.lines:
        raise ProtoxError(f"{table.path} is empty below its header. Add a row for each frame.")
    return table


def _filled(cells: list[str]) -> list[str]:
    """Each blank takes the value above it, as under a spreadsheet's merged cell."""
    last = next(filter(None, cells), "")
    return [last := cell or last for cell in cells]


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


def _marker(table: Table, name: str, kind: str | None, notes: Notes) -> np.ndarray:
    """A column as episode ids, which are text, or as flags, which are numbers."""
    cells = table.columns[name]
    flags = [FLAGS.get(cell.casefold(), as_number(cell)) for cell in cells]
    odd = next((row for row, flag in enumerate(flags) if flag not in (0, 1)), None)
    if kind == "ids" or (kind is None and odd is not None):
        numbers = map(whole_number, cells)
        tidy = [cell if n is None else str(n) for cell, n in zip(cells, numbers, strict=True)]
        ids = [cell[:100].casefold() for cell in tidy]
        return np.array(_filled(_without_junk(ids, table, name, notes)))
    if odd is not None:
        raise ProtoxError(
            f"Line {table.lines[odd]} of {table.path} has {cells[odd]!r} under {name!r}. Write 0 "
            "or 1 (or TRUE or FALSE) there, or choose another column with --episode-key."
        )
    return np.array(flags)


def _frame_column(table: Table, given: str | None) -> str | None:
    if given:
        return named(table.columns, given, "--frame-key")
    files = [
        name
        for name, cells in table.columns.items()
        if next(filter(None, cells), "").lower().endswith(IMAGE_SUFFIXES)
    ]
    usual = matching(table.columns, FILES) or matching(table.columns, FRAMES + NUMBERS)
    found = [name for name in files if name in usual] or files or usual
    return only(found, table.columns, "the frames", "--frame-key") if found else None


def _images(
    table: Table, gallery: Gallery, episodes: list[str], options: ReadOptions, notes: Notes
) -> Sequence[Path | None]:
    """The image of each row."""
    column = _frame_column(table, options.frame_key)
    if column is None:
        if len(gallery.images) != len(table.lines):
            raise ProtoxError(
                f"No column of {table.path} ({listing(table.columns)}) names the frames, and its "
                f"{len(table.lines):,} rows do not match the {len(gallery.images):,} images beside "
                "it. Name the column with --frame-key."
            )
        notes.warn(
            "No column names the frames, so rows were paired with images in the order of the "
            "images' numbers. If one does, name it with --frame-key."
        )
        return [gallery.checked(image) for image in gallery.images]
    notes.assume(f"The column {column!r} of {table.path.name} names the frames.")
    cells = table.columns[column]
    images = [gallery.find(*row) if row[0] else None for row in zip(cells, episodes, strict=True)]
    numbers = [whole_number(cell) for cell in cells]
    if None in images and None not in numbers and len(gallery.images) == len(cells):
        raise ProtoxError(
            f"{table.path} has a row for each image, but the frame numbers under {column!r} are "
            f"not those of the files: line {table.lines[images.index(None)]} has no image. Does "
            "one count from 0 and the other from 1? Write the files' names in the table."
        )
    return images


def _without_repeats(steps: list[Step], table: Table, notes: Notes) -> list[Step]:
    times = next((table.columns[name] for name in matching(table.columns, STEPS)), None)
    seen: dict[object, Step] = {}
    for step in steps:
        key = (step.image, step.episode, times and times[step.row]) if step.image else step.row
        if (first := seen.setdefault(key, step)).action.casefold() != step.action.casefold():
            raise ProtoxError(
                f"Lines {table.lines[first.row]} and {table.lines[step.row]} of {table.path} give "
                f"one frame two actions, {first.action!r} and {step.action!r}. Remove one."
            )
    if repeats := len(steps) - len(seen):
        notes.warn(f"{repeats:,} rows repeat an earlier row, and were left out.")
    return list(seen.values())


def _numbered(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers, which then give their order."""
    return len({re.sub(r"\d+", "0", name) for name in names if name}) == 1


def _in_order(steps: list[Step], table: Table) -> list[Step]:
    """By episode, then by the frames' numbers or a column of steps. Failing those, as listed."""
    episodes: dict[str, list[Step]] = {}
    for step in steps:
        episodes.setdefault(step.episode, []).append(step)
    times = next((table.columns[name] for name in matching(table.columns, STEPS)), None)
    ordered = []
    for episode in sorted(episodes, key=natural) if _numbered(list(episodes)) else episodes:
        part = episodes[episode]
        keys = [str(whole_number(times[step.row])) for step in part] if times else []
        if not all(map(str.isdecimal, keys)) or len(set(keys)) < len(part):
            keys = _filled([str(step.image.with_suffix("")) if step.image else "" for step in part])
        if _numbered(keys):
            part = [part[at] for at in sorted(range(len(part)), key=lambda at: natural(keys[at]))]
        ordered += part
    return ordered


def _usable(steps: list[Step], table: Table, gallery: Gallery, notes: Notes) -> list[int]:
    """The positions of the steps that have both an image and an action."""
    lost = [table.lines[step.row] for step in steps if not step.image]
    blank = [table.lines[step.row] for step in steps if step.image and not step.action]
    if len(lost) > len(steps) / 2:
        raise ProtoxError(
            f"The images of {len(lost):,} of the {len(steps):,} rows of {table.path} are missing, "
            f"the first on line {min(lost)}. Unpack the frames into {gallery.folder}, or choose "
            "another column with --frame-key."
        )
    if len(lost) + len(blank) == len(steps):
        raise ProtoxError(f"No row of {table.path} has an action. Check --action-key.")
    if lost:
        notes.warn(
            f"Rows left out as their image is missing: {len(lost):,}, from line {min(lost)}."
        )
    if blank:
        notes.warn(
            f"Rows left out as their action is missing: {len(blank):,}, from line {min(blank)}. "
            "If a blank means that no key was pressed, write NOOP or its number there."
        )
    listed = {step.image for step in steps if step.image}
    folders = {image.parent for image in listed}
    if extra := [i.name for i in gallery.images if i.parent in folders and i not in listed]:
        notes.warn(f"Images left out as they have no row: {len(extra):,} ({listing(extra, 3)}).")
    return [at for at, step in enumerate(steps) if step.image and step.action]


def _jumps(paths: list[Path], episode_ids: np.ndarray, notes: Notes) -> np.ndarray:
    """True where evenly numbered frames skip a number within an episode."""
    numbers = [float((numbers_in(path.stem) or [0])[-1]) for path in paths]
    strides, within = np.diff(numbers), np.diff(episode_ids) == 0
    odd = within & (strides != np.median(strides[within]) if within.any() else False)
    if odd.sum() > 0.3 * within.sum():  # timestamps, say, which are never even
        return np.zeros(len(paths), bool)
    if odd.any():
        notes.warn(
            f"The frames' numbers jump {odd.sum():,} times within an episode, first at "
            f"{paths[odd.argmax() + 1].name!r}. No state reaches back across a jump."
        )
    return np.r_[False, odd]
