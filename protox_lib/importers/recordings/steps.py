"""What every recording is reduced to, and what is noted on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from protox_lib.importers.recordings.rows import Rows, concatenate


@dataclass
class Notes:
    """Choices that are probably right, and findings that are probably wrong. Each is kept once."""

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
    """

    format: str
    observations: Rows
    actions: np.ndarray
    starts: np.ndarray
    gaps: np.ndarray
    controls: Sequence[str] = ()
    action_names: tuple[str, ...] | None = None
    screens: Rows | None = None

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
        )


def join(parts: Sequence[Steps]) -> Steps:
    """One recording after another."""
    return replace(
        parts[0],
        observations=concatenate([part.observations for part in parts]),
        actions=np.concatenate([part.actions for part in parts]),
        starts=np.concatenate([part.starts for part in parts]),
        gaps=np.concatenate([part.gaps for part in parts]),
    )
