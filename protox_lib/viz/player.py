"""The episode player: scrub through play, and see each decision explained."""

from functools import partial

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.evaluation.agreement import flip_points
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.html import MOST_ACTIONS, Html, action_styles, render
from protox_lib.viz.images import data_uris
from protox_lib.viz.pictures import prototype_with_trails, step_with_trails, stretch
from protox_lib.viz.sheets import Sheet

TOP = 3


def episode_player(
    explainer: PrototypePolicy,
    demos: Demonstrations,
    *,
    start: int = 0,
    steps: int = 300,
    megabytes: float = 2,
) -> Html:
    """Play up to ``steps`` steps from ``start``. Pictures shrink to fit in about ``megabytes``."""
    if not 0 <= start < len(demos) or steps < 1:
        raise ProtoxError(
            f"Cannot play {steps} steps from step {start}. Choose a start from 0 to "
            f"{len(demos) - 1}, and at least one step."
        )
    clip = demos.subset(slice(start, start + steps))
    decided = explainer.decisions(clip.states, TOP)
    logits, top, chosen = decided.logits, decided.prototypes, decided.logits.argmax(axis=1)
    bars = np.sort(np.argsort(-logits.max(axis=0), kind="stable")[:MOST_ACTIONS])
    terms = np.stack([decided.similarities, decided.weights], axis=2).round(6).tolist()
    used = np.unique(top).tolist()

    each = 0.85e6 * megabytes / (len(clip) + len(used))
    frames = data_uris(range(len(clip)), partial(step_with_trails, clip), each * len(clip))
    pictures = data_uris(used, partial(prototype_with_trails, explainer), each * len(used))
    names = explainer.action_names
    flips = set(flip_points(clip).tolist())
    data = {
        "actions": action_styles(explainer.action_kind.spelt_out),
        "bars": bars.tolist(),
        "noun": explainer.noun.capitalize(),
        "prototypes": {
            k: {
                "picture": picture,
                "action": int(explainer.prototype_actions[k]),
                "source": explainer.prototype_sources[k].tolist(),
            }
            for k, picture in zip(used, pictures, strict=True)
        },
        "steps": [
            {
                "picture": frames[step],
                "episode": int(clip.episode_ids[step]),
                "time": int(clip.times[step]),
                "expert": int(clip.actions[step]),
                "chosen": int(action),
                "flip": step in flips,
                "unfamiliar": bool(decided.nearest[step] < explainer.familiar_similarity),
                "logits": logits[step, bars].round(6).tolist(),
                "total": round(logits[step, action], 6),
                "terms": [
                    [k, *term] for k, term in zip(top[step].tolist(), terms[step], strict=True)
                ],
            }
            for step, action in enumerate(chosen)
        ],
    }

    def sheet() -> Sheet:
        rows, captions = [], []
        for step, action in enumerate(chosen):
            own = step_with_trails(clip, step)
            others = [stretch(prototype_with_trails(explainer, k), own) for k in top[step]]
            rows.append(np.hstack([own, *others]))
            choices = f"expert {names[clip.actions[step]]}, explainer {names[action]}"
            captions.append(f"Step {clip.times[step]}: {choices}")
        return Sheet(f"The state, and its first {explainer.noun}s", rows, captions, film=True)

    return render("player", data=data, top=top.shape[1]).saved_as(sheet)
