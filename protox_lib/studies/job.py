"""The unit of work in a study, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.pipeline.shipped import default_agent
from protox_lib.pipeline.stages import Stages


@dataclass(frozen=True)
class Job:
    """One model of one study, with one seed. ``agent`` is the game's usual one unless given."""

    study: str
    game: str
    model: str
    seed: int = 0
    agent: str | None = None
    protocol: str = "perturbed"

    @property
    def player(self) -> str:
        """The agent's name."""
        return self.agent or default_agent(self.game)

    def __str__(self) -> str:
        return f"{self.study}:{self.game}:{self.player}:{self.protocol}:{self.model}:{self.seed}"


@dataclass(frozen=True)
class Outcome:
    """A job's results, and the files that it ships, by their place under ``pretrained``."""

    rows: list[Row]
    files: dict[str, Path] = field(default_factory=dict)


def exact(value: float, n: int = 1) -> Estimate:
    """A figure with no interval."""
    return Estimate(value, None, None, n)


def staged_rows(stages: Stages, settings: Any, measure: Callable[[], list[Row]]) -> list[Row]:
    """The rows that ``measure`` gives, unless ``stages`` has those of the same settings."""
    return load_rows(stages.get("rows.json", settings, lambda to, _: save_rows(to, measure())))
