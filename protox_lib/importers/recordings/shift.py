"""Logs that hold the action that led to a frame, and not the one chosen on seeing it."""

from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.importers.recordings.steps import Notes, Steps
from protox_lib.runtime.errors import ProtoxError

SAMPLE = 2000  # steps that are looked at


def align(steps: Steps, shift: int, notes: Notes) -> Steps:
    """Give each frame the action ``shift`` rows below. Leave out the frames that have none."""
    runs = np.cumsum(steps.starts | steps.gaps)
    wanted = np.arange(len(runs)) + shift
    source = wanted.clip(0, len(runs) - 1)
    actions = steps.actions[source]
    inside = (source == wanted) & (runs[source] == runs)
    missing = inside & np.array([action is None for action in actions])
    if shift:
        notes.assume(
            f"Actions were shifted by {shift}, which left {np.sum(~inside):,} frames without."
        )
    if missing.any() and not any("action is missing" in text for text in notes.warnings):
        notes.warn(f"Steps left out as their action is missing: {missing.sum():,}.")
    if not (inside & ~missing).any():
        raise ProtoxError("No step has an action. Check --action-key and --action-shift.")
    return replace(steps, actions=actions).keep(inside & ~missing)


def review(demos: Demonstrations, notes: Notes) -> None:
    """Warn if actions go with the motion before their frames, or episodes open with a filler."""
    before, after = _explained(demos)
    firsts = np.flatnonzero(demos.times[:-1] == 0)
    by_chance = np.mean(demos.actions == 0) ** len(firsts)
    filler = len(firsts) > 2 and not demos.actions[firsts].any() and demos.actions[firsts + 1].any()
    if before > max(0.15, 2 * after):
        sign = "Actions match the motion before their frames better than the motion after them"
    elif filler and by_chance < 0.05 and after < max(0.15, 2 * before):
        sign = f"Every episode begins with {demos.action_names[0]!r}, as if that were a filler"
    else:
        return
    notes.warn(f"{sign}. If a row holds the action that led to its frame, pass --action-shift 1.")


def _explained(demos: Demonstrations) -> tuple[float, float]:
    """The share of the variance in motion that a step's action explains, before and after it."""
    frames = (demos.frames[demos.stacks[at, -1:]][0] for at in range(min(SAMPLE, len(demos))))
    blurred = (
        cv2.GaussianBlur(cv2.resize(x.mean(0), (32, 32), interpolation=cv2.INTER_AREA), (0, 0), 1)
        for x in frames
    )
    motion = []
    for old, new in pairwise(blurred):  # a picture that moves changes along its gradient
        motion.append([np.sum((new - old) * slope) for slope in np.gradient(new + old)])
    steps = (
        np.flatnonzero((demos.times[1 : len(motion)] > 0) & (demos.times[2 : len(motion) + 1] > 0))
        + 1
    )
    actions = demos.actions[steps]
    if len(steps) < 20 * max(1, len(np.unique(actions))):
        return 0, 0
    shares = []
    for values in np.sign(np.round(motion))[[steps - 1, steps]]:
        left = sum(values[actions == a].var(0) * np.mean(actions == a) for a in np.unique(actions))
        shares.append(np.max(1 - (left + 1e-9) / (values.var(0) + 1e-9)))
    return shares[0], shares[1]
