"""t-SNE pictures of f and Af, with a measurement to hold them against."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.manifold import TSNE

from protox_lib.demos.demonstrations import CHUNK, Demonstrations, hash_states
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.neighbours import both_spaces, distinct_steps
from protox_lib.protox.head import distances_between
from protox_lib.runtime.errors import ProtoxError

FAR_STEPS = 30  # twice the window within which pre-training pulls states together
MOST_PROTOTYPES = 1000
ITERATIONS = 500  # of t-SNE: enough for the thousand or so points that a page can show


@dataclass(frozen=True, eq=False)
class TsneMap:
    """Some states and all the prototypes, laid out in two dimensions from each space.

    The two layouts have unrelated axes. t-SNE also invents gaps, so the three shares are measured
    in the original spaces, not in the picture. See ``action_separation`` for their meaning.

    Attributes:
        steps: The steps shown, in order, (n,). Their states are all different.
        f: Their places from the encoder's features, (n, 2).
        af: Their places from the features after the isometry layer, (n, 2).
        prototypes_f: The prototypes' places in the first layout, (prototypes, 2).
        prototypes_af: The prototypes' places in the second, (prototypes, 2).
        separation_f: Share of states whose nearest neighbour under f has the same action.
        separation_af: The same under Af.
        chance: What that share would be if neighbours were drawn at random.
    """

    steps: np.ndarray
    f: np.ndarray
    af: np.ndarray
    prototypes_f: np.ndarray
    prototypes_af: np.ndarray
    separation_f: float
    separation_af: float
    chance: float


@torch.no_grad()
def tsne_map(
    explainer: PrototypePolicy,
    demos: Demonstrations,
    *,
    count: int = 1000,
    seed: int = 0,
    perplexity: float = 30,
    prototypes: bool = True,
) -> TsneMap:
    """Lay out up to ``count`` different states, drawn at random, together with the prototypes.

    ``perplexity`` is roughly how many neighbours each point keeps. It is lowered for a small set.
    Hundreds of prototypes can crowd the states; ``prototypes=False`` leaves them out. More
    than a thousand, as in a bank of precedents, always are.
    """
    if not isinstance(count, int | np.integer) or count < 1:
        raise ProtoxError(f"The count is {count!r}. Ask for a whole number of states, at least 1.")
    if not perplexity >= 1:
        raise ProtoxError(f"The perplexity is {perplexity}. Give at least 1; 5 to 50 is usual.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise ProtoxError(f"The seed is {seed!r}. Give a whole number from 0 to 2**32 - 1.")
    steps = np.sort(
        np.random.default_rng(seed).permutation(distinct_steps(explainer, demos))[:count]
    )
    shown, n = demos.subset(steps), len(steps)

    # A prototype that is also a sampled state is laid out once, so that it sits on that state.
    states = shown.states[:]
    if prototypes and len(explainer.prototype_states) <= MOST_PROTOTYPES:
        states = np.concatenate([states, explainer.prototype_states])
    _, first, place = np.unique(hash_states(states), return_index=True, return_inverse=True)
    spaces = both_spaces(explainer, states[first]).values()
    before, after = (points.numpy() for points in spaces)
    f = af = lay_out(before, perplexity=perplexity, seed=seed)[place]
    if not np.array_equal(before, after):
        af = lay_out(after, perplexity=perplexity, seed=seed)[place]
    (separation_f, chance), (separation_af, _) = (
        action_separation(points[place[:n]], shown) for points in spaces
    )
    return TsneMap(steps, f[:n], af[:n], f[n:], af[n:], separation_f, separation_af, chance)


def neighbour_agreement(
    points: torch.Tensor, demos: Demonstrations, count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For each step, the share of its ``count`` nearest neighbours that have its action.

    ``points`` is (steps, features). A neighbour must come from another episode or from over
    ``FAR_STEPS`` away, since the next frame looks alike under any encoder. Returns that share and
    the share among all possible neighbours, both (steps,), with NaN for a step that has too few.
    """
    points = points.detach().cpu().double()
    shares, chances = np.full((2, len(demos)), np.nan)
    for at in range(0, len(demos), CHUNK):
        rows = slice(at, at + CHUNK)
        allowed = demos.episode_ids[rows, None] != demos.episode_ids
        allowed |= np.abs(demos.times[rows, None] - demos.times) > FAR_STEPS
        same = demos.actions[rows, None] == demos.actions
        distances = np.where(allowed, distances_between(points[rows], points).numpy(), np.inf)
        for row in np.flatnonzero(allowed.sum(axis=1) >= count):
            nearest = np.argsort(distances[row], kind="stable")[:count]
            shares[at + row] = same[row, nearest].mean()
            chances[at + row] = same[row, allowed[row]].mean()
    return shares, chances


def action_separation(points: torch.Tensor, demos: Demonstrations) -> tuple[float, float]:
    """How often a step's nearest neighbour has its action, and how often a random one would.

    These are the means of ``neighbour_agreement``, or NaN if no step has a neighbour.
    """
    shares, chances = neighbour_agreement(points, demos)
    if np.isnan(shares).all():
        return np.nan, np.nan
    return float(np.nanmean(shares)), float(np.nanmean(chances))


def lay_out(
    points: np.ndarray, *, perplexity: float = 30, seed: int = 0, random_start: bool = False
) -> np.ndarray:
    """t-SNE, from (n, features) to (n, 2).

    It starts from the two principal components, so that ``seed`` hardly matters, unless
    ``random_start`` asks for the random places of the original algorithm.
    """
    if (points == points[0]).all():  # t-SNE would divide by their spread
        return np.zeros((len(points), 2), np.float32)
    return TSNE(
        perplexity=max(1, min(perplexity, (len(points) - 1) / 3)),
        init="random" if random_start else "pca",
        max_iter=ITERATIONS,
        random_state=seed,
    ).fit_transform(points)
