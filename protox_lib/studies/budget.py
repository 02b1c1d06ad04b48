"""The study ``budget``: what more pre-training, or another kind of it, does for ProtoX.

A variant is a number of epochs, one change to a short run, or the paper's ResNet-18 as the
backbone. The metric ``teraflops`` is the work of pre-training, in 10¹² operations.
"""

from dataclasses import replace
from typing import Any

from torch.utils.flop_counter import FlopCounterMode

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.pretraining import PretrainConfig, pretrain
from protox_lib.evaluation.intervals import Estimate
from protox_lib.pipeline.presets import RESNET_HEAD, Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.pipeline.tuning import with_resnet
from protox_lib.runtime.devices import choose_device
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.scoreboard import GAMES, emulated_for

SHORT = 3  # epochs
EPOCHS = {f"{epochs} epochs": {"epochs": epochs} for epochs in (SHORT, 6, 12, 48)}
CHANGES: dict[str, dict[str, Any]] = {
    "single quadruplets": {"reading": "single"},
    "single quadruplets, paired loss": {"reading": "paired"},
    "far negatives of any action": {"far_differs": False},
    "Adam alone": {"muon_rate": None},
    "a latent of 32": {"latent": 32},
    "a quadruplet weight of 10": {"quadruplet_weight": 10.0},
    "every repeat counts": {"repeats_once": False},
}
RESNETS = {"ResNet-18": "protox", "ResNet-18, untrained": "protox-untrained"}
# The paper's backbone, trained as the small encoder is. The head's settings suit its features.
BEST_RESNET = "ResNet-18 on clips"
JOBS = [
    *(Job("budget", "pong", name) for name in EPOCHS | CHANGES),
    *(Job("budget", "seaquest", name) for name in (*EPOCHS, BEST_RESNET)),
    *(Job("budget", game, name) for game in GAMES for name in RESNETS),
]


def teraflops(train: Demonstrations, config: PretrainConfig) -> float:
    """The matrix products and convolutions of pre-training, counted on its first few updates."""
    few = train.subset(slice(4 * config.batch_size))
    with FlopCounterMode(display=False) as counter:
        pretrain(few, replace(config, epochs=1), seed=0)
    updates, counted = (max(1, len(demos) // config.batch_size) for demos in (train, few))
    return config.epochs * updates * counter.get_total_flops() / counted / 1e12


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Pre-train one variant and fit its head. All but the changes to the short run play too."""
    experiment = emulated_for(job, preset, stages).experiment(choose_device(device), job.seed)
    tuned, model = experiment.preset, RESNETS.get(job.model, "protox")
    if job.model in RESNETS:
        tuned = with_resnet(tuned, job.game)
    elif job.model == BEST_RESNET:
        head = {key: getattr(RESNET_HEAD, key) for key in ("sharpness", "isometry_learning_rate")}
        pretraining = replace(tuned.pretrain, encoder="resnet", epochs=8)
        tuned = replace(tuned, pretrain=pretraining, protox=replace(tuned.protox, **head))
    else:
        settings = {"epochs": SHORT} | (EPOCHS | CHANGES)[job.model]
        tuned = replace(tuned, pretrain=replace(tuned.pretrain, **settings))
    play = None if job.model in CHANGES else experiment.play
    rows = replace(experiment, preset=tuned, play=play).rows(model)
    if model == "protox" and (job.game == "pong" or job.model not in RESNETS):
        work = Estimate(teraflops(experiment.splits.train, tuned.pretrain), None, None, 1)
        rows += experiment.subject.rows((model, ""), {"teraflops": work}, job.seed, tuned.name)
    return Outcome([replace(row, method="protox", variant=job.model) for row in rows])
