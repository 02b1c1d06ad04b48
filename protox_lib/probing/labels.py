"""Labels for the probes: where an object's centre is, and in which sixteenth of the screen."""

import math

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.games.catalogue import game_with_objects
from protox_lib.runtime.errors import ProtoxError

BUCKETS = 16
ABSENT = -1  # the bucket of an object that is not on the screen


def positions(demos: Demonstrations, variable: str) -> np.ndarray:
    """A variable such as ``"bird_y"`` as a share of the screen, (steps,). Off screen is NaN."""
    (name, _, axis), truth = variable.rpartition("_"), demos.true_state
    if axis not in ("x", "y") or not {f"{name}_x", f"{name}_y"} & set(truth):
        known = ", ".join(key for key in truth if key.endswith(("_x", "_y"))) or "none"
        raise ProtoxError(f"{demos.name} has no position {variable!r}. It has: {known}.")
    game, shares = game_with_objects(demos.name), np.full(len(demos), math.nan)
    height, width = game.frame_size
    for step, values in enumerate(zip(*truth.values(), strict=True)):
        objects = game.find_objects(dict(zip(truth, values, strict=True)), ram=b"")
        for x, y in (region.centre for region in objects.get(name, [])):
            shares[step] = y / height if axis == "y" else x / width
    return np.where((shares >= 0) & (shares < 1), shares, math.nan)


def buckets(demos: Demonstrations, variable: str) -> np.ndarray:
    """The variable's bucket at each step, from 0 to 15, or ``ABSENT``."""
    return np.nan_to_num(np.floor(positions(demos, variable) * BUCKETS), nan=ABSENT).astype(int)
