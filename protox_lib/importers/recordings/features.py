"""Observations that are vectors of features, with actions that may be continuous."""

import numpy as np

from protox_lib.demos.actions import Actions, Choice, Numbers
from protox_lib.demos.features import FeatureDemonstrations
from protox_lib.demos.view import FeatureView, StateView
from protox_lib.games.feature_game import MAX_FEATURES
from protox_lib.importers.recordings.actions import Continuous, number_actions
from protox_lib.importers.recordings.options import ReadOptions
from protox_lib.importers.recordings.steps import Notes, Steps
from protox_lib.runtime.errors import ProtoxError


def feature_demos(
    steps: Steps, name: str, options: ReadOptions, notes: Notes
) -> FeatureDemonstrations:
    """The steps of a file whose observations are too small to be pictures."""
    rows, shape = steps.observations, steps.observations.shape[1:]
    if rows.dtype.kind not in "biuf" or sum(size > 1 for size in shape) > 1:
        raise ProtoxError(
            f"Each observation in {rows.name!r} is {rows.dtype} of shape {shape}, which is neither "
            "a picture nor a vector of numbers. If an axis counts parallel environments, save one "
            "after another. Otherwise flatten each, or name another array with --frame-key."
        )
    if (count := int(np.prod(shape))) > MAX_FEATURES:
        raise ProtoxError(
            f"Each observation in {rows.name!r} is {count:,} numbers, and the limit for features "
            f"is {MAX_FEATURES}. If they are a flat picture, save it with its height and width."
        )
    if options.view != StateView() or options.layout or options.pixel_range or options.bgr:
        raise ProtoxError(
            f"Each observation in {rows.name!r} is {count} features, and no picture. Leave out "
            "--crop, --colour, --size, --depth, --layout, --pixel-range and --bgr."
        )
    names = options.feature_names or steps.features or [f"feature {k}" for k in range(count)]
    if len(names) != count:
        raise ProtoxError(f"--feature-names gives {len(names)} names for {count} features.")
    states, ids = np.asarray(rows).reshape(len(rows), count), np.cumsum(steps.starts) - 1
    actions, kind = _actions(steps, options, notes)
    whole = steps.rewards is not None and not steps.gaps.any()
    returns = np.bincount(ids, steps.rewards) if whole else None
    view = FeatureView(tuple(names))
    demos = FeatureDemonstrations.of(states, actions, ids, view, kind, name=name, returns=returns)
    spans = np.ptp(demos.states, axis=0)
    if constant := [name for name, span in zip(names, spans, strict=True) if not span]:
        notes.assume(f"These features never change, and get no say: {', '.join(constant)}.")
    return demos


def _actions(steps: Steps, options: ReadOptions, notes: Notes) -> tuple[np.ndarray, Actions]:
    names = options.action_names or steps.action_names
    try:
        actions, names = number_actions(steps.actions, names, steps.controls, notes)
        return actions, Choice(names)
    except Continuous as found:
        numbers = found.numbers.astype(np.float32)
    names = tuple(names or steps.controls or (f"control {k}" for k in range(numbers.shape[1])))
    if len(names) != numbers.shape[1]:
        raise ProtoxError(f"--action-names gives {len(names)} for {numbers.shape[1]} controls.")
    notes.assume("The actions are continuous. Each control's limits are the ends of its values.")
    low, high = (tuple(end.tolist()) for end in (numbers.min(axis=0), numbers.max(axis=0)))
    return numbers, Numbers(names, low, high)
