"""A table with a row for each step, beside image files, a video or an array of frames."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from protox_lib.importers.recordings import order
from protox_lib.importers.recordings.columns import combined, marker
from protox_lib.importers.recordings.containers import Opener
from protox_lib.importers.recordings.containers.video import VIDEO_SUFFIXES, video_rows
from protox_lib.importers.recordings.episodes import find_starts, marker_kinds
from protox_lib.importers.recordings.gallery import Gallery, files_under, whole_number
from protox_lib.importers.recordings.images import IMAGE_SUFFIXES, image_files
from protox_lib.importers.recordings.names import (
    FRAMES,
    chosen_actions,
    listing,
    matching,
    named,
    only,
)
from protox_lib.importers.recordings.options import ReadOptions
from protox_lib.importers.recordings.rows import Rows
from protox_lib.importers.recordings.safety import inside
from protox_lib.importers.recordings.steps import Notes, Steps, join
from protox_lib.importers.recordings.table import Table, filled
from protox_lib.runtime.errors import ProtoxError

FILES = ("file", "filename", "filepath", "path", "imagepath", "framepath", "imagefile", "framefile")
NUMBERS = ("frameid", "framenumber", "frameno", "frameindex", "frameidx", "imageid")
# Atari-HEAD numbers all 18 joystick positions, not only those that the game uses.
JOYSTICK = (
    *("NOOP", "FIRE", "UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT"),
    *("UPFIRE", "RIGHTFIRE", "LEFTFIRE", "DOWNFIRE"),
    *("UPRIGHTFIRE", "UPLEFTFIRE", "DOWNRIGHTFIRE", "DOWNLEFTFIRE"),
)


def from_tables(folder: Path, tables: list[Table], options: ReadOptions, notes: Notes) -> Steps:
    """A table's pictures are those under its own name, or else in its folder, or else anywhere."""
    under = defaultdict(list)
    for file in files_under(folder, (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".npy")):
        for home in (*file.parents, *[file.with_suffix("")] * (not _is_image(file))):
            under[home].append(file)
    homes = [(t.path.with_suffix(""), t.path.parent if tables[1:] else folder) for t in tables]
    files = [under[own] or under[near] for own, near in homes]
    if len(tables) > 1 and (not all(files) or len({own[0] for own in files}) < len(files)):
        raise ProtoxError(
            f"{folder} holds several tables of actions: "
            f"{listing(str(t.path.relative_to(folder)) for t in tables)}. Give the path of one."
        )
    return join([_steps(folder, *pair, options, notes) for pair in zip(tables, files, strict=True)])


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES


def _steps(
    folder: Path, table: Table, files: list[Path], options: ReadOptions, notes: Notes
) -> Steps:
    controls = chosen_actions(table.columns, options.action_key)
    cells = table.columns[controls[0]]
    if len(controls) > 1:
        notes.assume(f"Each action combines the columns {listing(controls)}.")
        cells = combined(table, controls)
    kinds = marker_kinds(table.columns, options.episode_key)
    markers = {name: marker(table, name, kind, notes) for name, kind in kinds.items()}
    episodes = next(
        (x.tolist() for x in markers.values() if x.dtype.kind == "U"), [""] * len(cells)
    )
    column = _frame_column(table, options.frame_key)
    pictures, films = [x for x in files if _is_image(x)], [x for x in files if not _is_image(x)]
    filmed = bool(films) and 2 * len(pictures) < len(cells)  # a thumbnail is not the frames
    images: list[Path | None] = [None] * len(cells)
    if not filmed:
        images = _images(folder, table, column, pictures, episodes, notes)
    clock = order.clock(table, column)
    rows = order.order_of_play(episodes, clock, images, notes)
    rows = _without_repeats(rows, table, cells, [images, episodes, clock and clock[1]], notes)

    markers = {name: values[rows] for name, values in markers.items()}
    folders = filled([str(image.parent) if (image := images[row]) else "" for row in rows])
    if not markers and 1 < len(set(folders)) <= len(rows) / 2 and _in_runs(folders):
        markers = {"the frames' folders": np.array(folders)}
    elif not markers and clock and (runs := order.restarts(clock[1][rows])) is not None:
        markers = {f"the restarts of {clock[0]}": runs} if runs.any() else {}
    starts = find_starts(markers, dict.fromkeys(markers, "ids") | kinds, len(rows), notes)

    found = np.array([filmed or images[row] is not None for row in rows])
    _review(table, [table.lines[row] for row in rows], found, [cells[row] for row in rows], notes)
    paths = [image for row in rows if (image := images[row])]
    starts = np.diff(np.cumsum(starts)[found], prepend=0) != 0
    if filmed:
        frames = _film(folder, films, table, column, rows, notes)
        names = [table.columns[column][row] if column else "" for row in rows]
    else:
        frames, names = image_files("the frames", paths), [str(x.with_suffix("")) for x in paths]
    listed, parents = set(paths), {path.parent for path in paths}
    if extra := [x.name for x in pictures if x.parent in parents and x not in listed]:
        notes.warn(f"Images left out as they have no row: {len(extra):,} ({listing(extra, 3)}).")
    head = len(matching(table.columns, ("frameid", "unclippedreward", "gazepositions"))) == 3
    head = head and not options.action_key
    return Steps(
        "Atari-HEAD" if head else "frames and a table",
        frames,
        np.array([cells[row] or None for row in rows], object)[found],
        starts,
        (np.diff(np.flatnonzero(found), prepend=-1) != 1) | order.jumps(names, starts, notes),
        controls=controls if len(controls) > 1 else (),
        action_names=JOYSTICK if head else None,
    )


def _in_runs(folders: list[str]) -> bool:
    """Whether play never returns to a folder, as it does if there is one for each action."""
    return sum(a != b for a, b in zip(folders, folders[1:], strict=False)) < len(set(folders))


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
    folder: Path,
    table: Table,
    column: str | None,
    pictures: list[Path],
    episodes: list[str],
    notes: Notes,
) -> list[Path | None]:
    """The image of each row."""
    if column is None:
        if len(pictures) != len(table.lines):
            raise ProtoxError(
                f"No column of {table.path} ({listing(table.columns)}) names the frames, and its "
                f"{len(table.lines):,} rows do not match the {len(pictures):,} images beside "
                "it. Name the column with --frame-key."
            )
        notes.warn(
            "No column names the frames, so rows were paired with images in the order of the "
            "images' numbers. If one does, name it with --frame-key."
        )
        return [inside(folder, image) and image for image in pictures]
    notes.assume(f"The column {column!r} of {table.path.name} names the frames.")
    cells, gallery = table.columns[column], Gallery(folder, table.path, pictures)
    images = [gallery.find(*row) if row[0] else None for row in zip(cells, episodes, strict=True)]
    if None in images and None not in map(whole_number, cells) and len(pictures) == len(cells):
        raise ProtoxError(
            f"{table.path} has a row for each image, but the frame numbers under {column!r} are "
            f"not those of the files: line {table.lines[images.index(None)]} has no image. Does "
            "one count from 0 and the other from 1? Write the files' names in the table."
        )
    return images


def _film(
    folder: Path, films: list[Path], table: Table, column: str | None, rows: list[int], notes: Notes
) -> Rows:
    """A frame for each row, from a video or an array."""
    films = [film for film in films if film.suffix != ".npy"] or films
    if len(films) > 1:
        raise ProtoxError(
            f"Any of {listing(film.name for film in films)} could hold the frames of {table.path}. "
            "Give it the same name as the table."
        )
    film = inside(folder, films[0])
    frames = Opener(False).file(film)[1] if film.suffix == ".npy" else video_rows(film)
    counts = f"{film.name} has {len(frames):,} frames, and {table.path.name} has {len(rows):,} rows"
    numbers = [whole_number(table.columns[column][row]) if column else None for row in rows]
    if len(frames) == len(rows) + 1:
        notes.warn(f"{counts}. The frame without a row was left out, as an episode's final one is.")
    if len(frames) > len(rows) > 1 and None not in numbers:  # a row for every few frames?
        stride = np.median(strides := np.diff(np.array(numbers)))
        ends = numbers[0], len(frames) - 1 - (numbers[-1] or 0)
        if strides.min() > 0 and all(0 <= (end or 0) <= stride for end in ends):
            notes.assume(f"{counts}, so {column!r} chose the frames, counting from 0.")
            return frames.keep(np.isin(np.arange(len(frames)), np.array(numbers)))
    if len(frames) - len(rows) not in (0, 1):
        raise ProtoxError(
            f"The lengths do not match: {counts}. A recorder may drop frames, or start late. "
            "Write one row for each frame."
        )
    return frames.keep(np.arange(len(frames)) < len(rows))


def _without_repeats(
    rows: list[int], table: Table, actions: list[str], columns: list, notes: Notes
) -> list[int]:
    """Rows are the same step if they agree in image, episode and clock."""
    images, episodes, moments = columns
    seen: dict[object, int] = {}
    for row in rows:
        moment = None if moments is None else moments[row]
        first = seen.setdefault((images[row], episodes[row], moment) if images[row] else row, row)
        if actions[first].casefold() != actions[row].casefold():
            raise ProtoxError(
                f"Lines {table.lines[first]} and {table.lines[row]} of {table.path} give one "
                f"frame two actions, {actions[first]!r} and {actions[row]!r}. Remove one."
            )
    if repeats := len(rows) - len(seen):
        notes.warn(f"{repeats:,} rows repeat an earlier row, and were left out.")
    return list(seen.values())


def _review(
    table: Table, lines: list[int], found: np.ndarray, actions: list[str], notes: Notes
) -> None:
    """Name the lines that lack an image or an action."""
    lost = np.array(lines)[~found]
    if len(lost) > len(lines) / 2:
        raise ProtoxError(
            f"The images of {len(lost):,} of the {len(lines):,} rows of {table.path} are missing, "
            f"the first on line {min(lost)}. Unpack the frames beside it, or choose another "
            "column with --frame-key."
        )
    if len(lost):
        notes.warn(
            f"Rows left out as their image is missing: {len(lost):,}, from line {min(lost)}."
        )
    if len(blank := np.array(lines)[found & (np.array(actions, object) == "")]):
        notes.warn(
            f"Rows left out as their action is missing: {len(blank):,}, from line {min(blank)}. "
            "If a blank means that no key was pressed, write NOOP or its number there."
        )
