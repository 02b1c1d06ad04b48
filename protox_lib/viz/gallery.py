"""The prototype gallery: every recorded moment that the explainer reasons from."""

from functools import partial

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.prototype_checks import top_prototypes
from protox_lib.viz.html import Html, action_styles, render
from protox_lib.viz.images import data_uris
from protox_lib.viz.pictures import prototype_with_trails, step_with_trails

EXAMPLES = 4  # covered states shown for one prototype
FULLY_SHOWN = 60  # the most used prototypes get that many, and any others get one
MOTION = 4  # the newest frames of a prototype that are shown


def prototype_gallery(
    explainer: PrototypePolicy,
    demos: Demonstrations,
    *,
    pictured: int = 2000,
    similarities: np.ndarray | None = None,
    megabytes: float = 2,
) -> Html:
    """The prototypes by action, each with its motion, its weight, and the states that it covers.

    A prototype covers a state when it gives the most evidence for the explainer's choice there.

    Args:
        explainer: A trained ProtoX.
        demos: The steps over which use is counted.
        pictured: Examples come from this many first steps, since pictures can need a replay.
        similarities: ``explainer.similarities(demos.states)``, if that is at hand already.
        megabytes: Pictures shrink to fit in about this much.
    """
    if similarities is None:
        similarities = explainer.similarities(demos.states)
    weights, actions = explainer.weights, explainer.prototype_actions
    chosen = (similarities @ weights.T).argmax(axis=1)
    leader = top_prototypes(explainer, similarities)
    numbers = range(len(actions))
    covered = [np.flatnonzero(leader == k) for k in numbers]

    busiest = sorted(numbers, key=lambda k: -len(covered[k]))[:FULLY_SHOWN]
    early = [steps[steps < pictured] for steps in covered]
    examples = [
        _spread(steps, similarities[steps, k], EXAMPLES if k in busiest else 1)
        for k, steps in enumerate(early)
    ]
    shown = sorted(step for steps in examples for step in steps)

    def filmstrip(prototype: int) -> np.ndarray:  # similar frames compress well side by side
        return np.hstack(explainer.prototype_motion(prototype)[-MOTION:])

    # Each kind of picture leaves to the next what it did not need. Thumbnails can best be small.
    left = 0.9e6 * megabytes
    strips = data_uris(
        numbers, filmstrip, left * 2 * len(numbers) / (3 * len(numbers) + len(shown))
    )
    left -= sum(map(len, strips))
    share = len(shown) / (len(shown) + len(numbers) / 2)
    frames = data_uris(shown, partial(step_with_trails, demos), left * share)
    left -= sum(map(len, frames))
    stills = data_uris(numbers, partial(prototype_with_trails, explainer), left)
    frame_of = dict(zip(shown, frames, strict=True))
    prototypes = [
        {
            "number": k,
            "action": int(actions[k]),
            "picture": stills[k],
            "motion": strips[k],
            "source": explainer.prototype_sources[k].tolist(),
            "weight": weights[actions[k], k],
            "covers": len(covered[k]),
            "right": int((chosen == demos.actions)[covered[k]].sum()),
            "examples": [
                {
                    "picture": frame_of[step],
                    "action": int(demos.actions[step]),
                    "similarity": similarities[step, k],
                }
                for step in examples[k]
            ],
        }
        for k in numbers
    ]
    data = {
        "actions": action_styles(explainer.action_names),
        "prototypes": prototypes,
        "steps": len(demos),
        "frames": min(MOTION, explainer.view.depth),
    }
    return render("gallery", data=data)


def _spread(steps: np.ndarray, similarities: np.ndarray, count: int) -> list[int]:
    """Up to ``count`` steps, evenly from the most similar to the least: not only the best cases."""
    places = np.linspace(0, len(steps) - 1, min(count, len(steps))).round().astype(int)
    return steps[np.argsort(-similarities)][places].tolist()
