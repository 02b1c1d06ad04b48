"""Rules by which pictures and maps name a cause. They know the game, and nothing of the agent.

The rules for reliance are in ``questions/findings.py``, since every report applies them.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.stats import fisher_exact

from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.importance import importance_map
from protox_lib.questions.experiments import Answers
from protox_lib.questions.findings import Finding
from protox_lib.questions.maps import saliency
from protox_lib.questions.moments import Moment
from protox_lib.questions.parts import grid

PICTURES, MAPS = 400, 40  # the most that are looked at
GAP, CHANCE = 0.5, 0.001  # how much commoner a telling detail is, and how seldom that is luck
NO_CLOSER = 0.05  # a first picture must match an object this much more often than others do
HOTTEST = 0.05  # the share of maps that may peak outside the field
FAINT, COLD = 0.1, 0.01  # shares of a map's peak: of an ignored object, and of an unseen cell
FEWEST_MAPS = 5


def by_pictures(explainer: PrototypePolicy, answers: Answers) -> list[Finding]:
    """What prototypes or precedents give away.

    *Distracted*: outside the field, the pictures of one action share a detail that the others lack.
    *Blind*: a decision's first picture has something where the input has a needed object hardly
    more often than the other pictures of that action do.
    """
    assert answers.scene
    count = len(explainer.prototype_actions)
    numbers = list(range(0, count, -(-count // PICTURES)))
    actions = explainer.prototype_actions[numbers]
    foreground = np.array([_foreground(explainer.prototype_picture(k), answers) for k in numbers])
    outside = grid(answers.background.shape, answers.scene, in_field=False)
    telling = [name for name, cell in outside.items() if _tells(foreground[:, *cell.area], actions)]
    found = [Finding("distracted", tuple(telling), "")] if telling else []

    gains: dict[str, list[float]] = {name: [] for name in answers.scene.needed}
    for moment in answers.moments:
        first = explainer.explain(_state(explainer, moment)).terms[0].prototype
        own = _foreground(explainer.prototype_picture(first), answers)
        others = foreground[actions == explainer.prototype_actions[first]]
        for name, gain in gains.items():
            for region in moment.still.objects.get(name, []) if len(others) else []:
                gain.append(own[region.area].any() - others[:, *region.area].any((1, 2)).mean())
    blind = [name for name, gain in gains.items() if gain and np.mean(gain) < NO_CLOSER]
    return found + [Finding("blind", (name,), "") for name in blind]


def _tells(foreground: np.ndarray, actions: np.ndarray) -> bool:
    """Whether some pixel, of (pictures, rows, columns), sets one action's pictures apart."""
    pixels = foreground.reshape(len(foreground), -1)
    for own in (actions == action for action in np.unique(actions) if (actions != action).any()):
        gaps = np.abs(pixels[own].mean(axis=0) - pixels[~own].mean(axis=0))
        table = np.bincount(2 * own + pixels[:, gaps.argmax()], minlength=4).reshape(2, 2)
        if gaps.max() >= GAP and fisher_exact(table).pvalue < CHANCE:
            return True
    return False


def by_importance(explainer: PrototypePolicy, answers: Answers) -> list[Finding]:
    """``by_maps`` for the maps of each input's similarity to its first prototype."""
    moments, maps = answers.moments[:MAPS], []
    for moment in moments:
        state, heat = _state(explainer, moment), np.zeros(answers.background.shape[:2])
        first = explainer.explain(state).terms[0].prototype
        small = importance_map(
            explainer, state, first, window=8, fill="background", target="input", stride=4
        )
        seen = heat[explainer.view.window(*heat.shape)]
        seen[:] = cv2.resize(small, seen.shape[::-1], interpolation=cv2.INTER_NEAREST)
        maps.append(heat)
    return by_maps(moments, maps, answers)


def by_saliency(answers: Answers) -> list[Finding]:
    """``by_maps`` for the agent's own SARFA maps."""
    moments = answers.moments[:MAPS]
    return by_maps(moments, [saliency(m, answers.background).heat for m in moments], answers)


def by_maps(
    moments: Sequence[Moment], maps: Sequence[np.ndarray], answers: Answers
) -> list[Finding]:
    """What maps of the raw screen give away. Only pixels that are not background count.

    *Distracted*: the peak is often in one cell outside the field. *Blind*: a needed object is
    faint on average. *Blind spot*: a cell of the field often holds something, and is always cold.
    """
    assert answers.scene
    outside = grid(answers.background.shape, answers.scene, in_field=False)
    inside = grid(answers.background.shape, answers.scene, in_field=True)
    levels: dict[str, list[float]] = {n: [] for n in [*outside, *inside, *answers.scene.needed]}
    for moment, heat in zip(moments, maps, strict=True):
        foreground = _foreground(moment.picture, answers)
        if not (peak := (heat * foreground).max()):
            continue
        places = {name: [cell] for name, cell in (outside | inside).items()} | moment.still.objects
        for name, level in levels.items():
            values = [heat[r.area][foreground[r.area]] for r in places.get(name, [])]
            if any(map(len, values)):
                level.append(np.concatenate(values).max() / peak)

    often = {name: level for name, level in levels.items() if len(level) >= FEWEST_MAPS}
    hot = tuple(name for name in outside if levels[name].count(1) > HOTTEST * len(moments))
    cold = tuple(name for name in inside if name in often and max(often[name]) < COLD)
    faint = [n for n in answers.scene.needed if n in often and np.mean(often[n]) < FAINT]
    found = [Finding("distracted", hot, ""), Finding("blind spot", cold, "")]
    return [each for each in found if each.where] + [Finding("blind", (n,), "") for n in faint]


def _foreground(picture: np.ndarray, answers: Answers) -> np.ndarray:
    return (picture != answers.background).any(axis=2)


def _state(explainer: PrototypePolicy, moment: Moment) -> np.ndarray:
    state = None
    for still in moment.stills[-explainer.view.depth :]:
        state = explainer.view.observe(still, state)
    assert state is not None
    return state
