"""The study ``diagnosis``: which tool finds a planted flaw, and what does it falsely accuse?

Its sizes are fixed, whatever the preset. The questions are those of ``protox question``, and the
explainers are smaller than a quick run's.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from protox_lib.agents.flawed import Shortcut
from protox_lib.agents.policy import Policy
from protox_lib.agents.protocols import protocol_for
from protox_lib.demos.replayer import default_view
from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.player import Player
from protox_lib.pipeline.presets import Preset, get_preset
from protox_lib.pipeline.shipped import EXPERT, named_agent, shipped_file
from protox_lib.pipeline.stages import Stages
from protox_lib.questions.experiments import question
from protox_lib.questions.findings import Finding, by_reliance, diagnose
from protox_lib.runtime.devices import choose_device
from protox_lib.runtime.errors import ProtoxError
from protox_lib.studies.accusations import by_importance, by_pictures, by_saliency
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.planted_flaws import (
    Blinkered,
    ColourBlind,
    Late,
    Superstitious,
    WrongInACorner,
)

SIZES = get_preset("quick", {"record.steps": 8000, "extra.steps": 8000, "compact.epochs": 2})


@dataclass(frozen=True)
class Case:
    """An agent, and the right diagnosis of it.

    Attributes:
        plant: Makes the agent out of the game's expert.
        kind: The kind of finding that is right. A sound agent has none.
        where: The places that such a finding may name.
    """

    game: str
    plant: Callable[[Any], Policy]
    kind: str = ""
    where: tuple[str, ...] = ()

    def marks(self, findings: list[Finding]) -> tuple[bool, int]:
        """Whether the flaw is found, and how many findings name anything that is innocent."""
        right = [{f.kind == self.kind and at in self.where for at in f.where} for f in findings]
        return any(True in each for each in right), sum(False in each for each in right)


def _cells(columns: str, rows: str) -> tuple[str, ...]:
    return tuple(f"cell {column}{row}" for column in columns for row in rows)


# The rules were settled on the first five. The last three were run once, afterwards.
CASES = {
    "sound-pong": Case("pong-arcade", lambda expert: expert),
    "sound-seaquest": Case("seaquest", lambda expert: expert),
    "lamp": Case("pong-arcade", Shortcut, "distracted", ("cell B6",)),
    "no-enemies": Case("seaquest", ColourBlind, "blind", ("enemies",)),
    "late": Case("pong-arcade", partial(Late, steps=2), "late", ("2",)),
    "digits": Case("seaquest", Superstitious, "distracted", ("score", "cell C1")),
    "blinkered": Case(
        "seaquest", partial(Blinkered, columns=slice(50, 80)), "blind spot", _cells("CD", "2345")
    ),
    "corner": Case("pong-arcade", WrongInACorner, "weak spot", _cells("CD", "2")),
}
# For readers to diagnose. They are no part of the benchmark.
MYSTERIES = {
    1: Case("pong-arcade", partial(Blinkered, columns=slice(70, 72))),
    2: Case("seaquest", partial(Late, steps=3)),
    3: Case("pong-arcade", partial(Blinkered, columns=slice(20, 40))),
}
JOBS = [
    Job("diagnosis", case.game.removesuffix("-arcade"), "tools", agent=name)
    for name, case in CASES.items()
]


def planted(name: str) -> tuple[str, Policy]:
    """The game and the agent of one case of the benchmark, such as ``"late"``."""
    return _made(CASES, name)


def mystery(number: int) -> tuple[str, Policy]:
    """The game and the agent of mystery 1, 2 or 3."""
    return _made(MYSTERIES, number)


def _made(cases: dict[Any, Case], name: object) -> tuple[str, Policy]:
    if (case := cases.get(name)) is None:
        raise ProtoxError(f"There is no case {name!r}. Choose one of {list(cases)}.")
    return case.game, case.plant(named_agent(case.game.removesuffix("-arcade"), EXPERT))


def _rows(player: Player, device: str) -> list[Row]:
    subject, protocol, seed = player.subject, player.protocol, player.seed
    answers = question(protocol.open(subject.game), player.policy, protocol, seed=seed)
    experiment = replace(player.experiment(choose_device(device), seed, extra=True), play=None)
    compact, precedents = experiment.model("protox-compact"), experiment.model("precedents")
    tools = {
        "prototypes": by_pictures(compact, answers),
        "precedents": by_pictures(precedents, answers),
        "importance-maps": by_importance(precedents, answers),
        "saliency": by_saliency(answers),
        "reliance": by_reliance(answers),
        "report": diagnose(answers),
    }
    rows = subject.rows(("expert", ""), {"return": answers.games.mean}, seed, SIZES.name)
    for name in "protox-compact", "precedents", "best-constant":
        rows += [row for row in experiment.rows(name) if row.metric == "unseen_fidelity"]
    for tool, findings in tools.items():
        found, false = CASES[subject.agent].marks(findings)
        counts = {"found": found, "false_accusations": false}
        counts |= {f"accuses/{each.kind}/{', '.join(each.where)}": 1 for each in findings}
        metrics = {name: Estimate(int(count), None, None, 1) for name, count in counts.items()}
        rows += subject.rows((tool, "diagnosis"), metrics, seed, SIZES.name)
    return rows


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Put one agent to every tool, and mark what each accuses."""
    game, policy = planted(job.player)
    weights = hashlib.sha256(shipped_file(job.game, EXPERT, "agent").read_bytes()).hexdigest()
    player = Player(
        Subject(job.study, game, job.player, job.protocol),
        policy,
        f"{job.player} {weights}",
        protocol_for(game, job.protocol),
        default_view(game),
        SIZES,
        stages,
        job.seed,
    )

    def make(path: Path, _: Path) -> None:
        save_rows(path, _rows(player, device))

    settings = [player.fingerprint, player.protocol, SIZES, job.seed]
    rows = load_rows(stages.get("diagnosis-rows.json", settings, make))
    return Outcome([replace(row, game=job.game) for row in rows])
