"""Ask one or two agents about every step of some play, with each part hidden in turn."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from scipy.special import softmax

from protox_lib.agents.policy import Policy
from protox_lib.demos.recording import Protocol
from protox_lib.evaluation.intervals import FEWEST_EPISODES, Estimate, estimate
from protox_lib.games.base import Game
from protox_lib.questions.moments import HISTORY, Moment, watch
from protox_lib.questions.parts import Part, control_spots
from protox_lib.questions.reliance import MaskedRuns, Reliance, changed_by_forgetting
from protox_lib.runtime.progress import progress

MEMORY_SHARE = 0.1  # of the steps, drawn at random, at which the memory is tested
DISAGREEMENTS, APART = 4, 15  # how many are kept, and the fewest steps between two
Item = TypeVar("Item")


class Sample(Generic[Item]):
    """A fixed number of items, drawn uniformly from however many are added."""

    def __init__(self, size: int, seed: int) -> None:
        self.size, self._added, self._random = size, 0, random.Random(seed)
        self.kept: list[Item] = []

    def add(self, item: Item) -> None:
        """The n-th item takes the place of a kept one with a chance of ``size`` in n."""
        self._added += 1
        if len(self.kept) < self.size:
            self.kept.append(item)
        elif (place := self._random.randrange(self._added)) < self.size:
            self.kept[place] = item


@dataclass(frozen=True, eq=False)
class Disagreement:
    """A moment at which the second agent would have done ``other``.

    ``sharpness``, from 0 to 1, is the mean of how much likelier each finds its own choice.
    """

    moment: Moment
    other: int
    sharpness: float


class Survey:
    """The first policy plays. Of each step, only a few bytes are kept.

    ``controls`` adds two: each part is also hidden elsewhere, and a second policy is asked twice.
    """

    def __init__(
        self,
        policies: Sequence[Policy],
        parts: Sequence[Part],
        background: np.ndarray,
        depth: int,
        *,
        controls: bool = True,
    ) -> None:
        self.policies, self.parts, self.background, self.depth = policies, parts, background, depth
        self._controlled = [part for part in parts if controls and part.has_control(background)]
        self._asked_twice = policies[1:] if controls else []
        self.disagreements: list[Disagreement] = []
        self._remembered: list[tuple[bool, int]] = []

    def run(
        self, game: Game, protocol: Protocol, steps: int, episodes: int, first_seed: int
    ) -> Iterator[Moment]:
        """Ask about ``steps`` decisions from at least ``episodes`` episodes, and yield each."""
        agents, versions = len(self.policies), len(self.parts) + len(self._controlled)
        self._random = random.Random(first_seed)
        self._episodes, self._agree = np.zeros(steps, np.int64), np.zeros(steps, bool)
        self._visible = np.zeros(versions, np.int64)
        self._changed = np.zeros((agents, versions, steps), bool)
        self._wavered = np.zeros((agents, steps), bool)
        plays = (
            watch(game, self.policies[0], protocol, seed=seed, steps=-(-steps // episodes))
            for seed in itertools.count(first_seed)
        )
        with progress("questioning", steps, unit="step") as bar:
            for step, moment in zip(range(steps), itertools.chain.from_iterable(plays)):  # noqa: B905
                self._ask(step, moment)
                yield moment
                bar.update()

    def _ask(self, step: int, moment: Moment) -> None:
        still, chosen = moment.still, moment.action_kind.chosen
        spots = control_spots(moment.episode, moment.time)
        versions = [part.hidden(still, self.background) for part in self.parts]
        versions += [part.control(still, self.background, spots) for part in self._controlled]
        if moment.time == 0:
            self._runs = [MaskedRuns(policy, len(versions)) for policy in self.policies]
            self._repeats = [MaskedRuns(policy, 0) for policy in self._asked_twice]
        self._episodes[step] = moment.episode
        self._visible += [version is not still for version in versions]
        own, hidden = zip(*(runs.scores(still, versions) for runs in self._runs), strict=True)
        actions = chosen(np.array(own))
        self._changed[..., step] = chosen(np.array(hidden)) != actions[:, None]
        again = [moment.scores, *(run.scores(still, [])[0] for run in self._repeats)]
        self._wavered[: len(again), step] = chosen(np.array(again)) != actions[: len(again)]
        self._agree[step] = actions[0] == actions[-1]
        if not self._agree[step]:
            self._disagree(moment, int(actions[-1]), own[-1])
        if self.depth <= min(moment.time, HISTORY) and self._random.random() < MEMORY_SHARE:
            changed = changed_by_forgetting(moment, self.background, self.depth)
            self._remembered.append((changed, moment.episode))

    def _disagree(self, moment: Moment, other: int, scores: np.ndarray) -> None:
        gaps = softmax(moment.scores) - softmax(scores)
        new = Disagreement(moment, other, float(gaps[moment.action] - gaps[other]) / 2)
        kept: list[Disagreement] = []
        for each in sorted([*self.disagreements, new], key=lambda each: -each.sharpness):
            same_episode = (k.moment for k in kept if k.moment.episode == each.moment.episode)
            if all(abs(near.time - each.moment.time) >= APART for near in same_episode):
                kept.append(each)
        self.disagreements = kept[:DISAGREEMENTS]

    def _share(self, steps: np.ndarray) -> Estimate:
        if len(np.unique(self._episodes)) < FEWEST_EPISODES:  # resampling would give nothing
            return Estimate(float(steps.mean()), None, None, len(steps))
        return estimate(steps, self._episodes)

    def reliance(self, policy: int) -> dict[str, Reliance]:
        """What one policy relies on. A named region that never held anything was not tested."""
        shares = [self._share(changed) for changed in self._changed[policy]]
        controls = dict(zip(self._controlled, shares[len(self.parts) :], strict=True))
        visible = (self._visible / len(self._episodes)).tolist()
        return {
            part.name: Reliance(part, share, controls.get(part), seen)
            for part, share, seen in zip(self.parts, shares, visible, strict=False)
            if seen or part.kind != "region"
        }

    def wavering(self, policy: int = 0) -> Estimate:
        """The share of steps at which a policy, asked twice about one screen, chose two ways."""
        return self._share(self._wavered[policy])

    def agreement(self) -> Estimate:
        """The share of steps at which the two policies choose alike."""
        return self._share(self._agree)

    def memory(self) -> Estimate | None:
        """The share of the player's choices that need more than its last few screens."""
        if not self._remembered:
            return None
        changed, episodes = map(np.array, zip(*self._remembered, strict=True))
        return estimate(changed, episodes)
