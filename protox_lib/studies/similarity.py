"""The study ``similarity``: how well each space keeps the expert's actions apart.

The metric ``action_separation/K`` is the share of a test state's K nearest neighbours that have
its action. Its variants are the spaces ``f`` and ``Af`` of the paper's model, the ``untrained``
encoder, and ``chance``. ``Af-f`` is the gain from the isometry layer, paired state by state.
"""

import numpy as np
import torch

from protox_lib.agents.policy import run_network
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.kinds import untrained_encoder
from protox_lib.evaluation.intervals import Estimate, estimate
from protox_lib.explain.embedding import neighbour_agreement
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.neighbours import both_spaces, distinct_steps
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.scoreboard import GAMES, experiment_for

JOBS = [Job("similarity", game, "protox") for game in GAMES]
STATES = 2000
NEIGHBOURS = (1, 50)  # small groups of one action, and large ones


def separations(
    spaces: dict[str, torch.Tensor], demos: Demonstrations, count: int
) -> dict[str, Estimate]:
    """Each variant's estimate, for spaces that include "f" and "Af"."""
    shares = {}
    for name, points in spaces.items():
        shares[name], shares["chance"] = neighbour_agreement(points, demos, count)
    shares["Af-f"] = shares["Af"] - shares["f"]
    known = ~np.isnan(shares["chance"])
    return {name: estimate(s[known], demos.episode_ids[known]) for name, s in shares.items()}


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Measure the paper's model on different test states, drawn at random."""
    experiment = experiment_for(job, preset, stages, device)
    explainer = PrototypePolicy.load(experiment.file(job.model))
    train, _, test = experiment.splits
    drawn = np.random.default_rng(job.seed).permutation(distinct_steps(explainer, test))
    sample = test.subset(np.sort(drawn[:STATES]))

    config = experiment.preset.pretrain
    untrained = untrained_encoder(train, config.width, seed=experiment.seed, kind=config.encoder)
    spaces = both_spaces(explainer, sample.states)
    spaces["untrained"] = run_network(untrained, sample.states)
    rows = []
    for count in NEIGHBOURS:
        for variant, found in separations(spaces, sample, count).items():
            metrics = {f"action_separation/{count}": found}
            rows += experiment.subject.rows((job.model, variant), metrics, job.seed, preset.name)
    return Outcome(rows)
