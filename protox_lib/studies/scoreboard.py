"""The studies ``scoreboard`` and ``seeds``: every model on every recording."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from protox_lib.agents.protocols import protocol_for
from protox_lib.demos.recording import Recording
from protox_lib.demos.replayer import default_view
from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row
from protox_lib.evaluation.scoring import mean_return
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.importers.agents import AgentOptions
from protox_lib.pipeline.experiment import Experiment, Subject
from protox_lib.pipeline.methods import METHODS, named
from protox_lib.pipeline.player import Player
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.shipped import PUBLISHED, default_agent, find_agent, shipped_name
from protox_lib.pipeline.stages import Stages
from protox_lib.pipeline.tuning import tuned
from protox_lib.runtime.devices import choose_device
from protox_lib.studies.job import Job, Outcome, exact

GAMES = ("pong", "seaquest", "mario-1-1", "mario-8-3")
TRAINED = [
    *("protox-compact", "protox", "resnet-bc"),
    *("resnet-bc-frozen", "protox-untrained", "nearest-neighbour"),
]
MODELS = [*TRAINED, "lookup", "majority"]
KEPT = [name for name in named("explainer", "baseline") if name in MODELS]
# The published Pong agent is there to compare protox-compact with PW-Net, beside the controls.
BESIDE_PW_NET = [model for model in MODELS if model not in ("protox", "resnet-bc-frozen")]
PROTOCOLS = ("perturbed", "paper")
RIVALS = ("protox-untrained", "resnet-bc")  # those that ProtoX is paired with, seed by seed
JOBS = [
    *(
        Job("scoreboard", game, model, protocol=protocol)
        for protocol in PROTOCOLS
        for game in GAMES
        for model in ("recording", *MODELS)
    ),
    *(Job("scoreboard", "pong", model, agent=PUBLISHED) for model in ("recording", *BESIDE_PW_NET)),
    *(Job("scoreboard", game, "expert", agent=PUBLISHED) for game in ("pong", *GAMES[2:])),
    *(  # a seed trains its own encoders too, on the one recording
        Job("seeds", game, model, seed, protocol=protocol)
        for protocol in PROTOCOLS
        for game in GAMES
        for seed in (1, 2)
        for model in TRAINED
    ),
]


def scoreboard_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows that belong on the scoreboard: each game's usual agent, and no sweeps."""
    return [
        row
        for row in rows
        if row.study in ("experts", "scoreboard", "seeds", "imitators")
        and row.game in GAMES
        and row.agent == default_agent(row.game)
        and (row.method == "resnet-bc" or not row.variant)
    ]


def needs(job: Job) -> Job | None:
    """The job whose stage this one shares. Running that first only saves waiting."""
    if job.study not in ("scoreboard", "seeds") or job.model in ("recording", "expert"):
        return None
    if rests_on := METHODS[job.model].needs:
        return replace(job, model=rests_on[0])
    return replace(job, study="scoreboard", model="recording", seed=0)


def player_for(job: Job, preset: Preset, stages: Stages) -> Player:
    """The job's agent in its game. Every study that starts here shares the recording."""
    game, agent = job.game, job.player
    return Player(
        Subject(job.study, game, agent, job.protocol),
        *find_agent(game, agent, AgentOptions()),
        protocol_for(game, job.protocol, published=agent == PUBLISHED),
        default_view(game),
        tuned(preset, game, agent, job.protocol),
        stages,
        seed=0,
    )


def experiment_for(job: Job, preset: Preset, stages: Stages, device: str) -> Experiment:
    """All the methods on the job's recording."""
    return player_for(job, preset, stages).experiment(choose_device(device), job.seed)


def bare(recording: Path, stages: Stages) -> Path:
    """A recording as it ships: without the agent's scores, which are most of its size."""
    return stages.get(
        "bare", recording.name, lambda to, _: Recording.load(recording).bare().save(to)
    )


def contrary_share(explainer: PrototypePolicy) -> Estimate:
    """The share of prototypes that count for less towards their own action than on average."""
    weights, actions = explainer.weights, explainer.prototype_actions
    contrary = weights[actions, np.arange(len(actions))] < weights.mean(axis=0)
    return exact(float(contrary.mean()), len(actions))


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Train and evaluate a model. Only those of the ``perturbed`` protocol play, and ship."""
    player = player_for(job, preset, stages)
    name = shipped_name(job.game, job.player, job.model)
    main = job.study == "scoreboard" and job.protocol == "perturbed"
    if job.model == "recording":
        recording = player.recording()
        return Outcome([], {name: bare(recording, stages)} if main else {})
    if job.model == "expert":  # ours have a study of their own
        metrics = {"return": mean_return(player.returns())}
        return Outcome(player.subject.rows(("expert", ""), metrics, job.seed, preset.name))
    experiment = replace(player.experiment(choose_device(device), job.seed), seed=job.seed)
    if job.model == "encoder":
        experiment.file("encoder")
        return Outcome([])
    usual, rivals = job.player == default_agent(job.game), {}
    idle = replace(experiment, play=None)
    if job.model == "protox" and job.protocol == "perturbed":
        rivals = {rival: idle.answers(rival)["choices"] for rival in RIVALS}
    rows = (experiment if job.protocol == "perturbed" else idle).rows(job.model, rivals)
    if usual and job.model in ("protox", "protox-untrained"):
        share = {"contrary_share": contrary_share(experiment.model(job.model))}
        rows += player.subject.rows((job.model, ""), share, job.seed, preset.name)
    ships = main and job.model in (KEPT if usual else ("protox-compact",))
    return Outcome(rows, {name: experiment.file(job.model)} if ships else {})
