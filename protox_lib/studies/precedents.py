"""The study ``precedents``: both variants and their black boxes, beside the shipped models.

Every method meets the same test states: those that are new to the extra play too. A seed trains
its own networks, on the one shipped recording and the one set of extra play.
"""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from protox_lib.baselines.cloning import ClonedPolicy
from protox_lib.baselines.controls import NearestNeighbour
from protox_lib.evaluation.results import Row, with_main_rows
from protox_lib.evaluation.scoring import mean_return
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.pipeline.experiment import Experiment
from protox_lib.pipeline.predictions import Predictions, ask, measure
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.shipped import shipped_file, shipped_name
from protox_lib.pipeline.stages import Stages
from protox_lib.runtime.devices import choose_device
from protox_lib.runtime.files import load_arrays, save_arrays
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.scoreboard import GAMES, player_for

# For each variant: its black box, and the shipped model that it is set against.
VARIANTS = {
    "precedents": ("small-bc", "protox-compact"),
    "precedents-demos": ("small-bc-demos", "resnet-bc"),
}
SHIPPED = ("protox-compact", "protox", "resnet-bc", "nearest-neighbour")
CONTROLS = ("best-constant", "previous-action")
# Changes to the vote, on the network of seed 0. At a λ of 100, the looks decide alone.
SWEEP: dict[str, dict[str, Any]] = {
    **{f"λ = {looks:g}": {"looks": looks} for looks in (0.01, 1, 100)},
    "all states vote": {"agreeing": False},
}
JOBS = [
    *(
        Job("precedents", game, name, seed)
        for game in GAMES
        for name in VARIANTS
        for seed in range(3)
    ),
    *(Job("precedents", game, "others", seed) for game in GAMES for seed in range(3)),
    *(Job("precedents", game, "sweep") for game in ("pong", "seaquest")),
]


def with_vote(experiment: Experiment, **settings: Any) -> Experiment:
    """The same experiment with other settings for the vote."""
    config = replace(experiment.preset.precedents, **settings)
    return replace(experiment, preset=replace(experiment.preset, precedents=config))


def shipped_answers(experiment: Experiment, name: str) -> Predictions:
    """What a shipped model does on the test set. Nearest neighbour uses ProtoX's encoder."""
    game, (train, _, test) = experiment.subject.game, experiment.splits
    file = shipped_file(game, None, "protox" if name == "nearest-neighbour" else name)

    def make(path: Path, _: Path) -> None:
        model: Any = (ClonedPolicy if name == "resnet-bc" else PrototypePolicy).load(file)
        if name == "nearest-neighbour":
            model = NearestNeighbour(model.model.encoder, train)
        save_arrays(path, "answers", ask(model, test, experiment.unseen, None))

    settings = [hashlib.sha256(file.read_bytes()).hexdigest(), experiment.unseen.tolist()]
    return load_arrays(experiment.stages.get(f"shipped-{name}.answers", settings, make), "answers")[
        0
    ]


def _variant_rows(experiment: Experiment, name: str) -> list[Row]:
    """The vote's rows with its paired leads, and its black box's. That plays with seed 0 only."""
    black_box, rival = VARIANTS[name]
    boxed = experiment if experiment.head_seed == 0 else replace(experiment, play=None)
    rivals = {
        rival: shipped_answers(experiment, rival)["choices"],
        "small-bc": boxed.answers(black_box)["choices"],
    }
    rows = experiment.rows(name, rivals) + boxed.rows(black_box)
    return rows + (experiment.rows("illustrated") if name == "precedents" else [])


def _other_rows(experiment: Experiment) -> list[Row]:
    rows = [row for name in CONTROLS for row in experiment.rows(name)]
    for name in SHIPPED:
        answers, splits = shipped_answers(experiment, name), experiment.splits
        metrics = measure(answers, splits, splits.train, experiment.unseen, {})
        rows += experiment.subject.rows(experiment.labels(name), metrics, 0, experiment.preset.name)
    return rows


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Train and evaluate one variant with one seed, or measure what it is compared with."""
    recorded = shipped_file(job.game, job.player, "recording")
    player = replace(player_for(job, preset, stages), recorded=recorded)
    experiment = with_vote(
        player.experiment(choose_device(device), job.seed, extra=True), pictures=False
    )
    if job.model == "others" and job.seed:  # the models of the study ``seeds``, which do not ship
        reseeded = replace(experiment, seed=job.seed, play=None)
        return Outcome([row for name in SHIPPED for row in reseeded.rows(name)])
    if job.model == "others":
        returns = {"return": mean_return(player.returns())}
        return Outcome(
            _other_rows(experiment) + player.subject.rows(("expert", ""), returns, 0, preset.name)
        )
    if job.model == "sweep":
        idle = replace(experiment, play=None)
        return Outcome(
            [
                replace(row, variant=variant)
                for variant, settings in SWEEP.items()
                for row in with_vote(idle, **settings).rows("precedents")
            ]
        )
    if job.model != "precedents":  # only the variant with the agent plays
        return Outcome(_variant_rows(replace(experiment, play=None), job.model))
    rows = _variant_rows(experiment, job.model)
    files = {}
    if job.seed == 0:  # with its pictures, so that an explanation needs no replay
        file = with_vote(experiment, pictures=True).file("precedents")
        files = {shipped_name(job.game, job.player, job.model): file}
    return Outcome(with_main_rows(rows), files)
