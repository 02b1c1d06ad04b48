"""Find the frames, the actions and the episodes among named arrays."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from protox_lib.importers.recordings import buffers
from protox_lib.importers.recordings.episodes import acted_on, find_starts, marker_kinds, starts_of
from protox_lib.importers.recordings.images import decoded
from protox_lib.importers.recordings.layout import could_be_pictures
from protox_lib.importers.recordings.names import chosen_actions, leaf, listing, matching, only
from protox_lib.importers.recordings.nesting import frame_keys
from protox_lib.importers.recordings.options import ReadOptions
from protox_lib.importers.recordings.rows import Rows, concatenate
from protox_lib.importers.recordings.safety import check_steps
from protox_lib.importers.recordings.steps import Notes, Steps, join
from protox_lib.importers.recordings.values import Fields, axes
from protox_lib.runtime.errors import ProtoxError

SCREENS = "color_observations"  # the ProtoX authors save these beside their grey stacks
REWARDS = ("reward", "rewards", "rews")
FOUND = "has a frame"


def from_parts(
    format: str, parts: Sequence[Fields], folder: Path, options: ReadOptions, notes: Notes
) -> Steps:
    """Each part begins an episode, and may mark more. Paths of images lead into ``folder``."""
    found, count = [], 0
    for number, part in enumerate(parts):
        try:
            if steps := _steps(format, part, len(parts) == 1, folder, options, notes):
                found.append(steps)
                check_steps(count := count + len(steps.actions), "The data")
        except ProtoxError as error:
            raise ProtoxError(f"In episode {number}: " * (len(parts) > 1) + str(error)) from error
    if not found:
        raise ProtoxError("The data is empty: it has no steps. Check the code that saved it.")
    even = len(found) > 2 and len({len(steps.actions) for steps in found[:-1]}) == 1
    if even and any(steps.starts[1:].any() for steps in found):  # saved every so many steps
        names = [name for name in parts[0] if all(axes(part.get(name)) for part in parts)]
        whole = {name: concatenate([_rows(name, part[name]) for part in parts]) for name in names}
        return from_parts(format, [whole], folder, options, notes)
    concatenate([Rows.of("actions", steps.actions) for steps in found])  # all of one shape?
    return join(found)


def _steps(
    format: str, fields: Fields, alone: bool, folder: Path, options: ReadOptions, notes: Notes
) -> Steps | None:
    frames, *more = _frame_keys(fields, options)
    controls, features = chosen_actions(fields, options.action_key), []
    if more:  # the parts of a dictionary observation, side by side
        features = [name for key in (frames, *more) for name in _feature_names(key, fields)]
        vectors = [np.asarray(_rows(key, fields[key])) for key in (frames, *more)]
        frames = " + ".join([frames, *more])
        fields = fields | {frames: np.column_stack([v.reshape(len(v), -1) for v in vectors])}
    notes.assume(f"The frames are in {frames!r} and the actions in {listing(controls)}.")
    if not (kinds := marker_kinds(fields, options.episode_key)):
        ends = _no_next_frame(fields, frames)
        fields, kinds = fields | ends, dict.fromkeys(ends, "ends")
    wanted = [frames, *controls, *kinds, SCREENS, *(earned := matching(fields, REWARDS)[:1])]
    if isinstance(stored := fields[frames], list) and any(frame is None for frame in stored):
        # Such a row is left out last, since it may end an episode. Until then it borrows a frame.
        some = next((frame for frame in stored if frame is not None), None)
        fields = fields | {frames: [some if frame is None else frame for frame in stored]}
        fields[FOUND] = np.array([frame is not None for frame in stored])
    arrays = {name: _rows(name, fields[name]) for name in [*wanted, FOUND] if name in fields}
    check_steps(len(arrays[frames]), repr(frames))
    if not len(arrays[controls[0]]):
        return None
    arrays = buffers.in_order(arrays, fields if alone else {}, options.order, notes)
    observations = decoded(arrays[frames], folder)
    columns = [np.asarray(arrays[name]) for name in controls]
    actions = np.column_stack(columns) if len(columns) > 1 else columns[0]
    markers = {name: np.asarray(arrays[name]) for name in kinds}
    if {"indices", "acts"} <= fields.keys() and not options.episode_key:
        notes.assume("Episodes come from 'indices', as imitation writes them.")
        starts = starts_of(np.diff(np.asarray(fields["indices"]), prepend=0, append=len(actions)))
    else:
        starts = _starts(markers, kinds, len(observations), len(actions), alone, notes)
    mask = acted_on(len(observations), starts, notes)
    # A crop counts the pixels of the states, so it would not fit pictures of another size.
    screens = arrays.get(SCREENS) if frames != SCREENS else None
    shown = screens.keep(mask) if screens and len(screens) == len(mask) else None
    shown = None if any(options.crop) else shown
    names = list(map(leaf, controls)) if actions.shape[1:] == (len(controls),) != (1,) else []
    gaps = np.zeros_like(starts)
    steps = Steps(format, observations.keep(mask), actions, starts, gaps, names, screens=shown)
    rewards = np.asarray(arrays[earned[0]]) if earned else np.zeros(0)
    known = rewards.size == len(rewards) == len(actions) and rewards.dtype.kind in "iuf"
    steps = replace(steps, features=features, rewards=rewards.ravel() if known else None)
    if FOUND in arrays:
        steps = steps.keep(found := np.asarray(arrays[FOUND])[mask])
        notes.assume(f"Rows left out as they have no frame: {np.sum(~found):,}.")
    return steps.fill_blanks(options, "at step {:,}".format)


def _no_next_frame(fields: Fields, frames: str) -> Fields:
    """PyTorch's DQN tutorial ends an episode with None for its next state."""
    pictures = (n for n, x in fields.items() if isinstance(x, list) and axes(x) > 2 and n != frames)
    later = (n for n in pictures if re.search(r"next|new|\[\d\]$", n, re.IGNORECASE))
    ends = {f"None in {n}": np.array([x is None for x in fields[n]]) for n in later}
    return {name: flags for name, flags in ends.items() if flags.any()}


def _frame_keys(fields: Fields, options: ReadOptions) -> list[str]:
    """The array of frames or of features, or else each part of a dictionary of features."""
    if SCREENS in fields and options.colour and not options.frame_key:
        return [SCREENS]
    found = frame_keys(fields, options)
    if len(found) > 1:  # "states" may be features that were saved beside "frames"
        shapes = {name: decoded(_rows(name, fields[name]), None).shape for name in found}
        pictures = [name for name in found if could_be_pictures(shapes[name][1:])]
        homes = {name.rpartition("/")[0] for name in found}
        if not pictures and len(homes) == 1 and "" not in homes:
            return sorted(found)  # the order in which Gymnasium flattens a dictionary
        paths = [name for name in found if _rows(name, fields[name]).dtype.kind in "OSU"]
        found = pictures or paths or found
    what = repr(options.frame_key) if options.frame_key else "the frames"
    return [only(found, fields, what, "--frame-key")]


def _feature_names(key: str, fields: Fields) -> list[str]:
    count = int(np.prod(_rows(key, fields[key]).shape[1:]))
    return [leaf(key)] if count == 1 else [f"{leaf(key)} {k}" for k in range(count)]


def _rows(name: str, value: Any) -> Rows:
    """A value as rows. A list of pictures is not copied."""
    if isinstance(value, Rows):
        return value
    if not isinstance(value, list):
        return Rows.of(name, np.atleast_1d(value))
    shapes = {getattr(item, "shape", None if axes(item) or item is None else ()) for item in value}
    if len(shapes) == 1 and None not in shapes and axes(value) < 3:
        return Rows.of(name, np.array([np.asarray(item) for item in value]))
    if None in shapes or axes(value) < 3:
        return Rows.of(name, np.fromiter(value, object))
    return concatenate([_one_row(name, item) for item in value])


def _one_row(name: str, item: Any) -> Rows:
    return Rows(name, (1, *item.shape), item.dtype, lambda: iter([np.asarray(item)[None]]))


def _starts(
    markers: dict[str, np.ndarray],
    kinds: dict[str, str | None],
    observations: int,
    steps: int,
    alone: bool,
    notes: Notes,
) -> np.ndarray:
    # A single value, such as an episode's number or how it ended, marks no step.
    markers = {n: x for n, x in markers.items() if len(x) >= steps or alone and len(x) > 1}
    if not alone:
        starts = find_starts(markers, kinds, steps, Notes()) if observations == steps else None
        if starts is None or not starts[1 : len(np.trim_zeros(~starts, "b"))].any():
            return starts_of([steps])  # some tools say "done" for an episode's last few steps
    if observations <= steps or {len(values) for values in markers.values()} != {observations}:
        return find_starts(markers, kinds, steps, notes)
    starts = find_starts(markers, kinds, observations, notes)  # they mark final observations too
    if observations - starts.sum() == steps:
        return starts[~np.r_[starts[1:], True]]
    return starts[:steps]
