"""Does "this looks like that" hold in the game itself, as its memory has it?"""

from collections.abc import Mapping

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.evaluation.intervals import Estimate, share
from protox_lib.games.catalogue import game_class

RIVALS = 500  # random training states of an action that a picture is compared with


def place(demos: Demonstrations) -> dict[str, np.ndarray]:
    """The true variables that say where the play is, (steps,) each. Empty if none are known."""
    truth = demos.true_state
    names = game_class(demos.name).places or truth
    return {name: truth[name] for name in names if name in truth}


def true_distances(
    states: Mapping[str, np.ndarray], prototypes: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Distances in true state, (states, prototypes), with each variable in standard deviations.

    An absent object is at no distance from another absent one, and at 2 from any present one.
    """
    squares = []
    for name, values in states.items():
        ours, theirs = values[:, None].astype(np.float64), prototypes[name][None]
        spread = 0 if np.isnan(values).all() else np.nanstd(values)
        gaps = np.nan_to_num((ours - theirs) / (spread or 1))
        squares.append(np.where(np.isnan(ours) != np.isnan(theirs), 2, gaps) ** 2)
    return np.sqrt(np.sum(squares, axis=0))


def resemblance(
    states: Demonstrations, pictures: Demonstrations, train: Demonstrations
) -> Estimate:
    """How often a state's picture is closer to it than a random training state of the same action.

    Step k of ``pictures`` is the first picture shown for step k of ``states``, and the action is
    the picture's. A tie counts half, so chance is 0.5.
    """
    ours, generator = place(states), np.random.default_rng(0)
    own = np.diag(true_distances(ours, place(pictures)))[:, None]
    wins = np.full(len(states), np.nan)
    for action in np.intersect1d(pictures.actions, train.actions):
        rivals = train.subset(generator.choice(np.flatnonzero(train.actions == action), RIVALS))
        rows = pictures.actions == action
        distances = true_distances(ours, place(rivals))[rows]
        wins[rows] = ((distances > own[rows]) + 0.5 * (distances == own[rows])).mean(axis=1)
    return share(wins[~np.isnan(wins)], states.episode_ids[~np.isnan(wins)])
