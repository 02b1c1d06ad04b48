"""What every recording is reduced to, and what is noted on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from protox_lib.importers.recordings.options import SKIP, ReadOptions
from protox_lib.importers.recordings.rows import Rows, concatenate
from protox_lib.runtime.errors import ProtoxError


@dataclass
class Notes:
    """Choices that the reader made, and weaknesses of the data. Each is kept once."""

    assumptions: dict[str, None] = field(default_factory=dict)
    warnings: dict[str, None] = field(default_factory=dict)

    def assume(self, text: str) -> None:
        self.assumptions[text] = None

    def warn(self, text: str) -> None:
        self.warnings[text] = None


@dataclass(frozen=True)
class Steps:
    """Steps as a file stores them, in the order of play.

    Attributes:
        format: What to call the format.
        observations: In any layout, type and range.
        actions: As numbers, names or rows of controls. None stands for a missing one.
        starts: True at the first step of each episode.
        gaps: True at a step that comes after missing steps.
        controls: A name for each value in a row of actions, if the data gives them.
        action_names: The names of the actions, if the format gives them.
        screens: Colour frames to show in place of the observations.
        features: A name for each value in a vector of features, if the data gives them.
        rewards: What each step earned, if the data says.
    """

    format: str
    observations: Rows
    actions: np.ndarray
    starts: np.ndarray
    gaps: np.ndarray
    controls: Sequence[str] = ()
    action_names: tuple[str, ...] | None = None
    screens: Rows | None = None
    features: Sequence[str] = ()
    rewards: np.ndarray | None = None

    def keep(self, mask: np.ndarray) -> "Steps":
        """The steps where ``mask`` is true."""
        kept = np.flatnonzero(mask)
        return replace(
            self,
            observations=self.observations.keep(mask),
            actions=self.actions[kept],
            starts=np.diff(np.cumsum(self.starts)[kept], prepend=0) != 0,
            gaps=self.gaps[kept] | (np.diff(kept, prepend=-1) != 1),
            screens=self.screens and self.screens.keep(mask),
            rewards=None if self.rewards is None else self.rewards[kept],
        )

    def fill_blanks(self, options: ReadOptions, place: Callable[[int], str]) -> "Steps":
        """A blank may mean that no key was pressed, or that a record was lost: the user says."""
        blank = np.array([action is None for action in self.actions], bool)
        if options.blank_action == SKIP or not blank.any():
            return self
        if options.blank_action:
            return replace(self, actions=np.where(blank, options.blank_action, self.actions))
        # A final frame has no action, nor has a first one if the actions are a row late.
        expected = np.r_[self.starts[1:], True]
        expected |= self.starts & (options.action_shift is not None or not blank[0])
        if not len(odd := np.flatnonzero(blank & ~expected)):
            return self
        raise ProtoxError(
            f"The action is blank at {len(odd):,} steps, first {place(odd[0])}. If that means that "
            "no key was pressed, give that action, as in --blank-action NOOP. If the records were "
            f"lost, pass --blank-action {SKIP}."
            + " If each row holds the action that led to it, pass --action-shift 1."
            * int(blank[0])
        )

    def aligned(self, shift: int, notes: Notes) -> "Steps":
        """Give each frame the action ``shift`` rows below. Leave out the frames that have none."""
        runs = np.cumsum(self.starts | self.gaps)
        wanted = np.arange(len(runs)) + shift
        source = wanted.clip(0, len(runs) - 1)
        actions = self.actions[source]
        inside = (source == wanted) & (runs[source] == runs)
        missing = inside & np.array([action is None for action in actions])
        if shift:
            notes.assume(f"Actions were shifted by {shift}: {np.sum(~inside):,} frames have none.")
        if missing.any():
            notes.warn(f"Steps left out as their action is missing: {missing.sum():,}.")
        if not (inside & ~missing).any():
            raise ProtoxError("No step has an action. Check --action-key and --action-shift.")
        return replace(self, actions=actions).keep(inside & ~missing)


def join(parts: Sequence[Steps]) -> Steps:
    """One recording after another."""
    if len(controls := {tuple(part.controls) for part in parts}) > 1:
        raise ProtoxError(f"The episodes' controls differ: {sorted(controls)}. Save all alike.")
    screens = [part.screens for part in parts if part.screens]
    rewards = [part.rewards for part in parts if part.rewards is not None]
    return replace(
        parts[0],
        rewards=np.concatenate(rewards) if len(rewards) == len(parts) else None,
        observations=concatenate([part.observations for part in parts]),
        actions=np.concatenate([part.actions for part in parts]),
        starts=np.concatenate([part.starts for part in parts]),
        gaps=np.concatenate([part.gaps for part in parts]),
        screens=concatenate(screens) if len(screens) == len(parts) else None,
    )
