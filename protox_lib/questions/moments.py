"""Watch an agent play, keeping enough of each step to ask it again about a changed screen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from protox_lib.agents.play import check_scores, choose
from protox_lib.agents.policy import BATCH, Policy, own_input, remembers
from protox_lib.demos.actions import Choice, actions_of
from protox_lib.demos.recording import Protocol
from protox_lib.games.base import Game
from protox_lib.games.regions import Region
from protox_lib.games.still import Still, still_of
from protox_lib.importers.agents.choices import is_graded
from protox_lib.runtime.errors import ProtoxError

HISTORY = 8  # the steps up to a decision in which an edit is made
REPLAYED = 200  # by default, a memory can be replayed to this many of an episode's first steps
BACKGROUND_FRAMES = 128

# Takes a still and its age, the steps from it to the decision. Returns it as it is, or changed.
Edit = Callable[[Still, int], Still]


@dataclass(frozen=True, eq=False, repr=False)
class Moment:
    """One decision of an agent.

    Attributes:
        action_kind: The actions that it could choose from.
        stills: The last few screens, oldest first. For an agent with a memory, early in an
            episode, they go back to its start.
        before: The agent's state before each of those, and last its state now.
        scores: What it made of each action, (actions,).
        reward: What the step then earned.
        lost_life: Whether the step then cost a life.
        over: Whether the step ended the episode.
    """

    policy: Policy
    action_kind: Choice
    episode: int
    time: int
    stills: tuple[Still, ...]
    before: tuple[np.ndarray | None, ...]
    scores: np.ndarray
    reward: float
    lost_life: bool
    over: bool

    def __repr__(self) -> str:
        return f"<Moment {self.time} of episode {self.episode}: {self.choice}>"

    @property
    def action(self) -> int:
        """The agent's choice."""
        return int(self.action_kind.chosen(self.scores))

    @property
    def action_names(self) -> tuple[str, ...]:
        """Each action's name, with what it does if the name hides that."""
        return self.action_kind.spelt_out

    @property
    def choice(self) -> str:
        """That action's name."""
        return self.action_names[self.action]

    @property
    def still(self) -> Still:
        """The game at this step."""
        return self.stills[-1]

    @property
    def picture(self) -> np.ndarray:
        """The raw screen, uint8 RGB (height, width, 3)."""
        return self.still.frame()

    @property
    def seen(self) -> Any:
        """The agent's own input, after its preprocessing."""
        assert self.before[-1] is not None
        return own_input(self.before[-1])

    @property
    def graded(self) -> bool:
        """Whether the scores say more than which action was chosen."""
        return is_graded(self.scores)

    @property
    def askable(self) -> bool:
        """Whether ``ask`` can take the agent back to this step."""
        return not remembers(self.policy) or len(self.stills) > self.time

    def ask(self, edits: Iterable[Edit], frames: int = HISTORY) -> np.ndarray:
        """The agent's scores, (edits, actions), had each edit been made to the last ``frames``."""
        edits = list(edits)
        scores = np.tile(self.scores, (len(edits), 1))
        for start in range(0, len(edits), BATCH):
            states = [self._state_after(edit, frames) for edit in edits[start : start + BATCH]]
            if rows := [row for row, state in enumerate(states) if state is not None]:
                asked = self.policy.scores(np.array([states[row] for row in rows]))
                scores[start + np.array(rows)] = asked
        return scores

    def choices(self, edits: Iterable[Edit]) -> np.ndarray:
        """What the agent would have chosen after each edit, (edits,)."""
        return self.action_kind.chosen(self.ask(edits))

    def _state_after(self, edit: Edit, frames: int) -> np.ndarray | None:
        """None if the edit changes nothing that the agent sees."""
        aged = zip(self.stills, reversed(range(len(self.stills))), strict=True)
        stills = [edit(still, age) if age < frames else still for still, age in aged]
        changed = [at for at, still in enumerate(stills) if still is not self.stills[at]]
        if not changed:
            return None
        if not self.askable:
            raise ProtoxError(
                f"This agent's memory is replayed for every question, and the screens before step "
                f"{self.time} were not kept. Call watch with replayed={self.time + 1} or more."
            )
        first = 0 if remembers(self.policy) else changed[0]  # a memory starts afresh
        state = self.before[first]
        for still in stills[first:]:
            state = self.policy.view.observe(still, state)
        return None if same_state(state, self.before[-1]) else state


def covering(regions: Sequence[Region], covers: Sequence[np.ndarray]) -> Edit:
    """The edit that shows some regions of other pictures. ``covers`` has one for each age."""
    return lambda still, age: still.covered(regions, covers[age]) if age < len(covers) else still


def same_state(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    """Whether two states of a view are known to be equal."""
    if one is None or other is None or one.dtype.hasobject:
        return one is other
    return one.tobytes() == other.tobytes()


def watch(
    game: Game,
    policy: Policy,
    protocol: Protocol,
    *,
    seed: int,
    steps: int,
    edit: Callable[[Still], Still] | None = None,
    replayed: int = REPLAYED,
) -> Iterator[Moment]:
    """Play one episode of at most ``steps`` steps, and yield each decision.

    ``edit`` changes every screen before the agent sees it. For an agent with a memory, the first
    ``replayed`` moments keep every screen since the start, so that they can be asked about.
    """
    game.reset(seed)
    kind, noise = actions_of(game), np.random.default_rng(seed)
    stills: tuple[Still, ...] = ()
    states: tuple[np.ndarray | None, ...] = (None,)
    for time in range(steps):
        still = edit(still_of(game)) if edit else still_of(game)
        state = policy.view.observe(still, states[-1])
        scores = policy.scores(state[None])[0]
        check_scores(scores, game)
        kept = replayed if remembers(policy) and time < replayed else HISTORY
        stills, states = (*stills, still)[-kept:], (*states, state)[-kept - 1 :]
        reward, over = game.step(choose(scores, protocol, noise, kind)[1])
        lost_life = game.lives() < still.lives()
        yield Moment(policy, kind, seed, time, stills, states, scores, reward, lost_life, over)
        if over:
            break


def background_of(stills: Sequence[Still]) -> np.ndarray:
    """Each pixel's usual colour, uint8 (height, width, 3), in some stills spread over the play.

    Known objects are left out, or a paddle that mostly rests in one place would be background.
    """
    if not stills:
        raise ProtoxError("There are no stills. Give some, such as each moment's `still`.")
    stills = stills[:: -(-len(stills) // BACKGROUND_FRAMES)]
    frames = np.stack([still.frame() for still in stills]).astype(np.uint32)
    colours = frames[..., 0] << 16 | frames[..., 1] << 8 | frames[..., 2]
    free = np.ones(colours.shape, bool)
    for at, still in enumerate(stills):
        for region in (region for regions in still.objects.values() for region in regions):
            free[at][region.area] = False
    # Where an object always is, take the row's usual colour.
    rows = np.sort(colours, axis=2)[..., colours.shape[2] // 2]
    rows = np.sort(rows, axis=0)[len(rows) // 2, :, None]
    ranked = np.sort(np.where(free, colours, 1 << 24), axis=0)
    middle = np.take_along_axis(ranked, free.sum(axis=0)[None] // 2, axis=0)[0]
    usual = np.where(free.any(axis=0), middle, rows)
    return np.stack([usual >> 16, usual >> 8 & 255, usual & 255], axis=-1).astype(np.uint8)
