"""The studies ``ablation``, ``counts`` and ``budget``: change an explainer, and measure it.

The first two are on Mario 1-1, with ResNets of half the usual width. ``budget`` asks what more
pre-training, or another kind of it, does for ProtoX. Its metric ``teraflops`` is the work of
pre-training, in 10¹² operations.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from torch.utils.flop_counter import FlopCounterMode

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.pretraining import PretrainConfig, pretrain
from protox_lib.pipeline.presets import RESNET_HEAD, Preset, changed
from protox_lib.pipeline.stages import Stages
from protox_lib.pipeline.tuning import with_resnet
from protox_lib.studies.job import Job, Outcome, exact
from protox_lib.studies.scoreboard import GAMES, experiment_for


def halved(preset: Preset, game: str) -> Preset:
    """The ResNet at half the width, with twice the learning rates, which a narrower one wants."""
    preset = with_resnet(preset, game)
    pretrain, cloning = preset.pretrain, preset.cloning
    pretrain = replace(
        pretrain, width=max(1, pretrain.width // 2), learning_rate=2 * pretrain.learning_rate
    )
    cloning = replace(cloning, learning_rate=2 * cloning.learning_rate)
    return replace(preset, pretrain=pretrain, cloning=cloning)


@dataclass(frozen=True)
class Variant:
    """A method with some ``settings`` changed, after any change of ``backbone``."""

    settings: dict[str, Any]
    backbone: Callable[[Preset, str], Preset] | None = None
    method: str = "protox"
    plays: bool = False
    label: str = ""  # in the results, if not its job's name


ABLATIONS = {
    "complete": Variant({}, halved),
    "no pre-training": Variant({}, halved, "protox-untrained"),
    "no quadruplet term": Variant({"pretrain.quadruplet_weight": 0}, halved),
    "no isometry layer": Variant({"protox.isometry_learning_rate": 0}, halved),  # A stays I
    "no Sep": Variant({"protox.separation_weight": 0}, halved),
    "no Clst": Variant({"protox.cluster_weight": 0}, halved),
    "no Rep": Variant({"protox.representation_weight": 0}, halved),
    "no Iso": Variant({"protox.isometry_weight": 0}, halved),
}
COUNTS = {
    f"{method} {n}": Variant({setting: n}, halved, method, label=f"at most {n} an action")
    for method, setting, counts in (
        ("protox-compact", "compact.prototypes_per_action", (1, 3, 10)),
        ("protox", "protox.prototypes_per_action", (1, 3, 10, 50)),
    )
    for n in counts
}
SHORT = {"pretrain.epochs": 3}
EPOCHS = {f"{n} epochs": Variant({"pretrain.epochs": n}, plays=True) for n in (3, 6, 12, 48)}
CHANGES = {
    "single quadruplets": Variant(SHORT | {"pretrain.reading": "single"}),
    "single quadruplets, paired loss": Variant(SHORT | {"pretrain.reading": "paired"}),
    "far negatives of any action": Variant(SHORT | {"pretrain.far_differs": False}),
    "Adam alone": Variant(SHORT | {"pretrain.muon_rate": None}),
    "a latent of 32": Variant(SHORT | {"pretrain.latent": 32}),
    "a quadruplet weight of 10": Variant(SHORT | {"pretrain.quadruplet_weight": 10}),
    "every repeat counts": Variant(SHORT | {"pretrain.repeats_once": False}),
}
RESNETS = {
    "ResNet-18": Variant({}, with_resnet, plays=True),
    "ResNet-18, untrained": Variant({}, with_resnet, "protox-untrained", plays=True),
}
# The paper's backbone, trained as the small encoder is. The head's settings suit its features.
ON_CLIPS = {
    "pretrain.encoder": "resnet",
    "pretrain.epochs": 8,
    "protox.sharpness": RESNET_HEAD.sharpness,
    "protox.isometry_learning_rate": RESNET_HEAD.isometry_learning_rate,
}
VARIANTS = ABLATIONS | COUNTS | EPOCHS | CHANGES | RESNETS
VARIANTS["ResNet-18 on clips"] = Variant(ON_CLIPS, plays=True)
JOBS = [
    *(Job("ablation", "mario-1-1", name) for name in ABLATIONS),
    *(Job("ablation", "mario-1-1", "complete", seed) for seed in (1, 2)),  # how much is luck
    *(Job("counts", "mario-1-1", name) for name in COUNTS),
    *(Job("budget", "pong", name) for name in EPOCHS | CHANGES),
    *(Job("budget", "seaquest", name) for name in (*EPOCHS, "ResNet-18 on clips")),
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
    """Train and evaluate one variant."""
    variant, experiment = VARIANTS[job.model], experiment_for(job, preset, stages, device)
    start = variant.backbone(experiment.preset, job.game) if variant.backbone else experiment.preset
    tuned = replace(changed(start, variant.settings), name=start.name)
    play = experiment.play if variant.plays else None
    rows = replace(experiment, preset=tuned, play=play).rows(variant.method)
    if job.study == "budget" and (
        job.model not in RESNETS or (job.game, job.model) == ("pong", "ResNet-18")
    ):
        work = {"teraflops": exact(teraflops(experiment.splits.train, tuned.pretrain))}
        rows += experiment.subject.rows(("protox", ""), work, job.seed, tuned.name)
    method, label = variant.method.removesuffix("-untrained"), variant.label or job.model
    return Outcome([replace(row, method=method, variant=label) for row in rows])
