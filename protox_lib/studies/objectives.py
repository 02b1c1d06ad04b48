"""The study ``objectives``: does an encoder that knows where things are explain better?

Each objective pre-trains the paper's ResNet, at half width, on the same number of the expert's
states. The result is probed, and gets the paper's prototype head.
"""

from dataclasses import replace

import numpy as np
import torch
from sklearn.neighbors import KNeighborsClassifier

from protox_lib.agents.policy import run_network
from protox_lib.demos.splits import Splits
from protox_lib.encoders.pretraining import OBJECTIVES
from protox_lib.evaluation.agreement import unseen_steps
from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.probing.labels import buckets
from protox_lib.probing.probes import accuracy, fit_probe, on_screen
from protox_lib.protox.model import ProtoX
from protox_lib.studies.job import Job, Outcome, staged_rows
from protox_lib.studies.scoreboard import experiment_for
from protox_lib.studies.variants import halved

VARIABLES = {"pong": ("player_y", "ball_x", "ball_y"), "mario-1-1": ("player_y",)}
ENCODERS = ("untrained", *OBJECTIVES)
JOBS = [Job("objectives", game, name) for game in VARIABLES for name in ENCODERS]
BOOK_EPOCHS = 2  # of pre-training
PROBED = (6000, 1500, 3000)  # distinct training states, and unseen validation and test states


def probe_spaces(model: ProtoX, splits: Splits) -> dict[str, dict[str, Estimate]]:
    """What a linear probe, and the nearest training state, can tell from f and from Af."""
    train, val, test = splits
    chosen = train.distinct()[0], unseen_steps(val, [train]), unseen_steps(test, [train, val])
    parts = [
        demos.subset(steps[:: max(1, round(len(steps) / count))])
        for demos, steps, count in zip(splits, chosen, PROBED, strict=True)
    ]
    features = [run_network(model.encoder.folded(), part.states) for part in parts]
    with torch.no_grad():
        spaces = {"f": features, "af": [model.head.embed(f) for f in features]}
    found: dict[str, dict[str, Estimate]] = {space: {} for space in spaces}
    for variable in VARIABLES[train.name]:
        labels = [buckets(part, variable) for part in parts]
        for space, points in spaces.items():
            known, tuning, new = zip((np.asarray(p.cpu()) for p in points), labels, strict=True)
            probes = {
                "probe": fit_probe(known, tuning),
                "neighbour": KNeighborsClassifier(1).fit(*on_screen(*known)),
            }
            for kind, probe in probes.items():
                share = accuracy(probe, *new, parts[2].episode_ids)
                found[space][f"{kind}_accuracy/{variable}"] = share
    return found


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Pre-train with one objective, fit ProtoX on top, and probe it."""
    experiment = experiment_for(job, preset, stages, device)
    small, model = halved(experiment.preset, job.game), "protox-untrained"
    if job.model in OBJECTIVES:
        epochs = BOOK_EPOCHS if preset.name == "book" else small.pretrain.epochs
        pretrain = replace(small.pretrain, objective=job.model, epochs=epochs)
        small, model = replace(small, pretrain=pretrain), "protox"
    # No one will look at these prototypes, and their colour pictures would take a second replay.
    splits = Splits(*(replace(demos, pictures=None) for demos in experiment.splits))
    experiment = replace(experiment, splits=splits, preset=small, play=None)
    file = experiment.file(model)

    def measure() -> list[Row]:
        network, rows = PrototypePolicy.load(file).model.to(experiment.device), []
        for space, metrics in probe_spaces(network, experiment.splits).items():
            labels = f"probe-{space}", job.model
            rows += experiment.subject.rows(labels, metrics, job.seed, preset.name)
        return rows

    probed = staged_rows(stages, [file.name, job, preset.name, PROBED], measure)
    fitted = [replace(row, method="protox", variant=job.model) for row in experiment.rows(model)]
    return Outcome(fitted + probed)
