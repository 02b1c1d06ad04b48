"""``precedents`` on named features, with no network: find near moments, vote, and adjust.

The distance is learned through the vote, as in neighbourhood components analysis. The adjustment
is what case-based reasoning calls adaptation, by a linear fit to the moments nearby.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree

from protox_lib.demos.actions import Actions
from protox_lib.demos.features import FeatureDemonstrations
from protox_lib.protox.precedents import voting_groups
from protox_lib.protox.voting import votes
from protox_lib.runtime.training import adam, anneal, take_step

AT_ONCE, CHECKED = 256, 1000  # states in one batch, and validation states that choose the settings
NEIGHBOURS, RIDGES = (50, 100), (1e-3, 1e-2, 1e-1, np.inf)
SURE = 12.0  # a score further than this behind the best says no more than one that is this far


@dataclass(frozen=True)
class FeatureConfig:
    """Each update lets a batch of states be voted on by ``candidates`` random others."""

    updates: int = 300
    candidates: int = 1024
    learning_rate: float = 0.05
    hidden: int = 128  # the width of the network that it is compared with
    network_updates: int = 6000


class Steps(NamedTuple):
    """Everything in some states' decisions. The first axis of each array is the states'.

    Attributes:
        voters: The precedents that vote, nearest first, (states, voters).
        shares: Their shares of the vote, (states, voters).
        gaps: The state less the voters' mean state, (states, features).
        slopes: What a unit more of each feature adds to each output, (states, features, outputs).
        outputs: The voters' mean outputs, plus the gaps times the slopes, (states, outputs).
    """

    voters: np.ndarray
    shares: np.ndarray
    gaps: np.ndarray
    slopes: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True, eq=False)
class FeatureVote:
    """A bank of recorded states, and how to decide from it.

    Attributes:
        states: (precedents, features), in the features' own units.
        ballots: What the expert's outputs were at each, (precedents, outputs).
        episodes: Precedents with the same number here never vote together, (precedents,).
        present: False for a precedent that has been removed, (precedents,).
        metric: The distance between states is the length of their difference times this matrix.
        neighbours: The voters are among this many nearest, to which the slopes are fitted too.
        ridge: Shrinks the slopes. If it is infinite, nothing is adjusted.
    """

    states: np.ndarray
    ballots: np.ndarray
    episodes: np.ndarray
    present: np.ndarray
    metric: np.ndarray
    neighbours: int = 50
    ridge: float = np.inf

    @cached_property
    def _tree(self) -> tuple[KDTree, np.ndarray]:
        return KDTree(self.states[self.present] @ self.metric), np.flatnonzero(self.present)

    @cached_property
    def _scale(self) -> np.ndarray:
        return standardiser(self.states)

    def nearest(self, states: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the numbers of the nearest precedents, both (states, count)."""
        tree, numbers = self._tree
        distances, places = tree.query(states @ self.metric, np.arange(min(count, tree.n)) + 1)
        return distances, numbers[places]

    def decide(self, states: np.ndarray, found: tuple[np.ndarray, ...] = ()) -> Steps:
        """Vote and adjust. ``found`` is what ``nearest`` gave, if that is at hand."""
        distances, near = (
            each[:, : self.neighbours] for each in found or self.nearest(states, self.neighbours)
        )
        places, shares = votes(1 / (distances + 1e-9), np.array(True), self.episodes[near])
        voters = np.take_along_axis(near, places, axis=1)
        gaps = states - np.einsum("sv,svf->sf", shares, self.states[voters])
        slopes = self._slopes(near)
        vote = np.einsum("sv,svo->so", shares, self.ballots[voters])
        return Steps(voters, shares, gaps, slopes, vote + np.einsum("sf,sfo->so", gaps, slopes))

    def _slopes(self, near: np.ndarray) -> np.ndarray:
        """A ridge regression of the ballots on the standardised features, around each state."""
        count = len(self._scale)
        if np.isinf(self.ridge):
            return np.zeros((len(near), count, self.ballots.shape[1]))
        inputs = self.states[near] * self._scale
        inputs = (inputs - inputs.mean(axis=1, keepdims=True)).mT
        moments = inputs @ inputs.mT
        penalty = self.ridge * np.trace(moments, axis1=1, axis2=2) / count + 1e-9
        moments += penalty[:, None, None] * np.eye(count)
        return np.linalg.solve(moments, inputs @ self.ballots[near]) * self._scale[:, None]


def standardiser(states: np.ndarray) -> np.ndarray:
    """One over each feature's standard deviation. A constant feature gets 0, and so no say."""
    spread = states.std(axis=0, dtype=float)
    return np.divide(1, spread, out=np.zeros_like(spread), where=np.ptp(states, axis=0) > 0)


def ballots_of(demos: FeatureDemonstrations) -> np.ndarray:
    """The expert's outputs: its numbers, its scores less their mean, or else 1 for its choice."""
    if demos.logits is None or demos.actions.ndim > 1:
        return demos.kind.as_outputs(demos.actions).astype(float)
    scores = (demos.logits - demos.logits.max(axis=1, keepdims=True)).astype(float)
    scores = scores.clip(-SURE * np.median(np.abs(np.sort(scores)[:, -2])).clip(1e-9), None)
    return scores - scores.mean(axis=1, keepdims=True)


def plain_vote(demos: FeatureDemonstrations) -> FeatureVote:
    """Every standardised feature counts alike, and nothing is adjusted."""
    states, present = demos.states.astype(float), np.ones(len(demos), bool)
    metric = np.diag(standardiser(states))
    return FeatureVote(states, ballots_of(demos), voting_groups(demos), present, metric)


def learned_metric(
    vote: FeatureVote, wanted: np.ndarray, config: FeatureConfig, *, mixed: bool, seed: int
) -> np.ndarray:
    """The metric under which a soft vote of other episodes' states gives each its ``wanted``.

    It has a weight for each feature or, if ``mixed``, is any linear map.
    """
    points = torch.tensor((vote.states - vote.states.mean(axis=0)) @ vote.metric).float()
    targets = torch.tensor(wanted * standardiser(wanted)).float()
    episodes, identity = torch.tensor(vote.episodes), torch.eye(points.shape[1])
    matrix, generator = torch.nn.Parameter(identity.clone()), np.random.default_rng(seed)
    optimiser = adam(([matrix], config.learning_rate))
    for update in range(config.updates):
        asked, others = (generator.integers(len(points), size=n) for n in (256, config.candidates))
        mapping = matrix if mixed else matrix * identity
        nearness = -torch.cdist(points[asked] @ mapping, points[others] @ mapping).square()
        shares = (nearness - 1e9 * (episodes[asked, None] == episodes[others])).softmax(dim=1)
        anneal(optimiser, update / config.updates)
        take_step(optimiser, (shares @ targets[others] - targets[asked]).square().mean())
    return vote.metric @ (matrix if mixed else matrix * identity).detach().double().numpy()


def fit_feature_vote(
    train: FeatureDemonstrations, val: FeatureDemonstrations, config: FeatureConfig, *, seed: int
) -> FeatureVote:
    """Learn the metric in two forms, and keep the settings that do best on validation states."""
    plain, kind = plain_vote(train), train.kind
    checked, tried = val.subset(slice(None, None, -(-len(val) // CHECKED))), []
    for mixed in False, True:
        wanted = kind.as_outputs(train.actions)
        vote = replace(plain, metric=learned_metric(plain, wanted, config, mixed=mixed, seed=seed))
        found = vote.nearest(checked.states, max(NEIGHBOURS))
        for neighbours, ridge in itertools.product(NEIGHBOURS, RIDGES):
            candidate = replace(vote, neighbours=neighbours, ridge=ridge)
            tried.append(
                (_error(kind, candidate.decide(checked.states, found), checked), candidate)
            )
    return min(tried, key=lambda pair: pair[0])[1]


def _error(kind: Actions, decided: Steps, demos: FeatureDemonstrations) -> float:
    return float(kind.error(kind.chosen(decided.outputs), demos.actions).mean())
