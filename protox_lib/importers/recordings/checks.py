"""Faults that only the pictures show: false rows, steps out of order, and late actions."""

import re
from collections.abc import Iterable
from itertools import pairwise

import cv2
import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.demos.splits import MIN_STEPS
from protox_lib.importers.recordings.options import AS_SAVED
from protox_lib.importers.recordings.steps import Notes
from protox_lib.runtime.errors import ProtoxError

SAMPLE = 2000  # steps that are looked at
FAR = 30  # steps; in play, frames up to this far apart differ more than neighbours do
FILLER = r"(\W|0|false)*|-\d.*|no.?op|none|nothing"  # what recorders write for "no action yet"


def _blurred(demos: Demonstrations, steps: Iterable[int], blur: float) -> np.ndarray:
    """Newest frames, (steps, 32, 32). Blurred, a small object overlaps itself when it moves."""
    frames = (demos.frames[demos.stacks[step, -1:]][0].mean(0, np.float32) for step in steps)
    small = (cv2.resize(frame, (32, 32), interpolation=cv2.INTER_AREA) for frame in frames)
    return np.array([cv2.GaussianBlur(frame, (0, 0), blur) for frame in small])


def _change(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.abs(new - old).mean(axis=(1, 2))


def false_rows(demos: Demonstrations) -> np.ndarray:
    """The steps that open an episode with the last one's final frame.

    Gymnasium's vector environments reset a step late, and ignore that step's action. The picture
    then jumps after the first step of every episode but the first.
    """
    firsts = np.flatnonzero((demos.times[:-2] == 0) & (demos.times[2:] == 2))[1:]
    if len(demos) < MIN_STEPS or not len(firsts):
        return firsts[:0]
    last, first, second, third = (_blurred(demos, firsts[:SAMPLE] + at, 1) for at in range(-1, 3))
    opening = _blurred(demos, range(MIN_STEPS), 1)
    usual, jump = _change(opening[:-1], opening[1:]), _change(first, second)
    large = jump > 3 * np.maximum(_change(second, third), np.percentile(usual, 75))
    misplaced = len(firsts) >= 10 and np.mean(jump > _change(last, first)) > 0.8
    late = (large.all() and usual.any()) or misplaced
    return firsts if late and usual[0] < 0.8 * jump.mean() else firsts[:0]


def check_order(demos: Demonstrations, notes: Notes) -> None:
    """Refuse to stack frames that did not follow each other."""
    if len(demos) < MIN_STEPS:
        return
    if 0 < np.count_nonzero(np.diff(demos.actions)) < len(np.unique(demos.actions)):
        sign = "The steps are sorted by action"
    elif _shuffled(demos):
        sign = (
            "Neighbouring frames are no more alike than distant ones, as if the steps were "
            "shuffled or came from parallel environments"
        )
    else:
        return
    if demos.view.depth > 1:
        raise ProtoxError(
            f"{sign}, so they cannot be stacked. Save them in the order of play, or pass --depth 1 "
            f"to explain single frames. If they are in order, pass --order {AS_SAVED}."
        )
    notes.warn(f"{sign}. Each state is right, but the test set is not separate play.")


def _shuffled(demos: Demonstrations) -> bool:
    frames = _blurred(demos, range(min(SAMPLE, len(demos))), 3)
    runs, means = np.cumsum(np.diff(demos.times[: len(frames)], prepend=0) != 1), []
    for lag in range(1, FAR):
        if (together := runs[lag:] == runs[:-lag]).sum() >= MIN_STEPS / 2:
            means.append(_change(frames[:-lag], frames[lag:])[together].mean())
    return len(means) > 2 and bool(means[0] > 0.9 * np.mean(means[1:]))


def check_shift(demos: Demonstrations, opening: str) -> None:
    """Refuse actions that seem a row late. ``opening`` is the first action, as it was saved."""
    before, after = _explained(demos)
    firsts = np.flatnonzero((demos.times[:-1] == 0) & (demos.times[1:] == 1))
    same = demos.actions == demos.actions[0]
    filler = len(demos) >= MIN_STEPS and len(firsts) > 2 and re.fullmatch(FILLER, opening, re.I)
    # A player who begins by waiting goes on waiting at the second step.
    filler = filler and same[firsts].all() and same[firsts + 1].mean() <= 2 / 3
    if before > max(0.15, 2 * after):
        sign = "Actions match the motion before their frames better than the motion after them"
    elif filler and same.mean() ** len(firsts) < 0.05 and after < max(0.15, 2 * before):
        sign = f"Every episode begins with the action {opening!r}, as if that were a filler"
    else:
        return
    raise ProtoxError(
        f"{sign}. If a row holds the action that led to its frame, pass --action-shift 1. If it "
        "holds the action chosen on seeing its frame, pass --action-shift 0."
    )


def _explained(demos: Demonstrations) -> tuple[float, float]:
    """The share of the variance in motion that a step's action explains, before and after it."""
    frames = _blurred(demos, range(min(SAMPLE, len(demos))), 1)
    follows = np.diff(demos.times[: len(frames)]) == 1
    steps = np.flatnonzero(follows[:-1] & follows[1:]) + 1
    actions = demos.actions[steps]
    if len(steps) < 20 * max(1, len(np.unique(actions))):
        return 0, 0
    motion = []
    for old, new in pairwise(frames):  # a picture that moves changes along its gradient
        motion.append([np.sum((new - old) * slope) for slope in np.gradient(new + old)])
    shares = []
    for values in np.sign(np.round(motion))[[steps - 1, steps]]:
        left = sum(values[actions == a].var(0) * np.mean(actions == a) for a in np.unique(actions))
        shares.append(np.max(1 - (left + 1e-9) / (values.var(0) + 1e-9)))
    return shares[0], shares[1]
