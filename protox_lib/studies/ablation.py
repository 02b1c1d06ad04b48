"""The studies ``ablation`` and ``counts``: change one thing about an explainer, and measure it.

Both are on Mario 1-1, with ResNets of half the usual width.
"""

from dataclasses import replace
from typing import Any

from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.pipeline.tuning import with_resnet
from protox_lib.runtime.devices import choose_device
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.scoreboard import emulated_for

GAME = "mario-1-1"
Change = tuple[str, str, dict[str, Any]]  # a model, a stage of the preset, and its new settings

ABLATIONS: dict[str, Change] = {
    "complete": ("protox", "protox", {}),
    "no pre-training": ("protox-untrained", "protox", {}),
    "no quadruplet term": ("protox", "pretrain", {"quadruplet_weight": 0.0}),
    "no isometry layer": ("protox", "protox", {"isometry_learning_rate": 0.0}),  # A stays I
    "no Sep": ("protox", "protox", {"separation_weight": 0.0}),
    "no Clst": ("protox", "protox", {"cluster_weight": 0.0}),
    "no Rep": ("protox", "protox", {"representation_weight": 0.0}),
    "no Iso": ("protox", "protox", {"isometry_weight": 0.0}),
}
COUNTS: dict[str, Change] = {
    f"{model} {count}": (model, stage, {"prototypes_per_action": count})
    for model, stage, counts in (
        ("protox-compact", "compact", (1, 3, 10)),
        ("protox", "protox", (1, 3, 10, 50)),
    )
    for count in counts
}
JOBS = [
    *(Job("ablation", GAME, name) for name in ABLATIONS),
    *(Job("ablation", GAME, "complete", seed) for seed in (1, 2)),  # how much is luck
    *(Job("counts", GAME, name) for name in COUNTS),
]


def halved(preset: Preset, game: str) -> Preset:
    """The ResNet at half the width, with twice the learning rates, which a narrower one wants."""
    preset = with_resnet(preset, game)
    pretrain, cloning = preset.pretrain, preset.cloning
    pretrain = replace(
        pretrain, width=max(1, pretrain.width // 2), learning_rate=2 * pretrain.learning_rate
    )
    cloning = replace(cloning, learning_rate=2 * cloning.learning_rate)
    return replace(preset, pretrain=pretrain, cloning=cloning)


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Train and evaluate one variant."""
    model, stage, settings = (ABLATIONS | COUNTS)[job.model]
    experiment = emulated_for(job, preset, stages).experiment(choose_device(device), job.seed)
    small = halved(experiment.preset, job.game)
    changed = replace(small, **{stage: replace(getattr(small, stage), **settings)})
    rows = replace(experiment, preset=changed, play=None).rows(model)
    if job.study == "counts":
        variant = f"at most {settings['prototypes_per_action']} an action"
        return Outcome([replace(row, variant=variant) for row in rows])
    return Outcome([replace(row, method="protox", variant=job.model) for row in rows])
