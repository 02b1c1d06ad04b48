"""Where the ``book`` preset differs from one of the book's recordings to another.

The preset itself is sized for our Pong expert. A recording with few distinct states needs more
epochs to get as many updates. No setting was chosen on test data.
"""

from dataclasses import replace
from typing import Any

from protox_lib.pipeline.presets import BOOK, RESNET_HEAD, RESNET_PRETRAINING, Preset, changed

# A few states recur in every episode. Weighted by their counts, they would drown the others.
REPEATS_COUNT_ONCE = {f"{stage}.repeat_power": 0 for stage in ("cloning", "linear", "compact")}
# The settings that give ProtoX the paper's own backbone.
RESNET = {
    f"{stage}.{name}": value
    for stage, config in (("pretrain", RESNET_PRETRAINING), ("protox", RESNET_HEAD))
    for name, value in vars(config).items()
    if value != BOOK.get(f"{stage}.{name}")
}
RESNET_EPOCHS = {"pong": 8, "seaquest": 4, "mario-1-1": 3, "mario-8-3": 3}
# Under the paper protocol there are a few thousand states to learn, and half the width does it.
MEMORISE = {
    **RESNET,
    **REPEATS_COUNT_ONCE,
    **{f"{stage}.solver_steps": 200 for stage in ("protox", "cloning", "linear")},
    "linear.solver_power": 1,
    "pretrain.width": 8,
    "pretrain.epochs": 2,
    "pretrain.learning_rate": 2e-3,
    "cloning.epochs": 25,
    "cloning.learning_rate": 4e-3,
    "compact.epochs": 15,
    "compact.encoder_learning_rate": 1e-3,
}
# Half the components lose nothing on validation states, and keep the shipped banks small.
LEAN_BANK = {"precedents.looks": 0.1, "precedents.components": 16}
MARIO = {
    **REPEATS_COUNT_ONCE,
    **LEAN_BANK,
    "cloning.epochs": 8,
    "precedents.bank": 8000,  # each picture takes 600 bytes of the shipped file
    "extra.steps": 80_000,  # its emulator and agent are several times slower than Atari's
    "small.epochs": 5,
}
# About an hour of practice on one core. The small encoder makes that 1.6 million steps.
PRACTICE = {
    "gaifo.encoder": "small",
    "gaifo.width": 16,
    "gaifo.rounds": 48,
    "gaifo.patience": 48,
    "gaifo.keep_best": False,  # its fidelity is highest before it has learned to play
    "gaifo.rollouts_per_round": 64,
    "gaifo.learning_rate": 5e-4,
    "gaifo.discriminator_epochs": 1,
}

# By game, agent and protocol.
TUNED: dict[tuple[str, str, str], dict[str, Any]] = {
    ("pong", "expert", "perturbed"): PRACTICE,
    ("seaquest", "expert", "perturbed"): {
        "compact.epochs": 3,
        "precedents.components": 16,
        "precedents.bank": 20_000,
    },
    ("mario-1-1", "published", "perturbed"): MARIO,
    ("mario-8-3", "published", "perturbed"): MARIO,
    ("pong", "published", "perturbed"): {
        **RESNET,
        **REPEATS_COUNT_ONCE,
        "pretrain.epochs": 1,
        "cloning.epochs": 11,
        "compact.epochs": 9,
        "compact.encoder_learning_rate": 1e-3,
    },
    ("pong", "expert", "paper"): MEMORISE,
    ("seaquest", "expert", "paper"): MEMORISE,
    ("mario-1-1", "published", "paper"): MEMORISE,
    ("mario-8-3", "published", "paper"): MEMORISE,
}


def tuned(preset: Preset, game: str, agent: str, protocol: str) -> Preset:
    """The ``book`` preset for this recording, with a user's changes on top. Others stay as is."""
    changes = dict(preset.changes)
    if preset != changed(BOOK, changes):
        return preset
    own = replace(changed(BOOK, TUNED.get((game, agent, protocol), {})), name=BOOK.name)
    return changed(own, changes)


def with_resnet(preset: Preset, game: str) -> Preset:
    """A tuned ``book`` preset with the paper's backbone under ProtoX, which the others have."""
    if preset.pretrain.encoder == "resnet":
        return preset
    settings = RESNET | {"pretrain.epochs": RESNET_EPOCHS[game]} | dict(preset.changes)
    return replace(changed(preset, settings | {"pretrain.encoder": "resnet"}), name=preset.name)


def for_features(preset: Preset) -> Preset:
    """Games without pictures are cheap, so they are played whole, and more of them."""
    whole = {f"{stage}.max_episode_steps": 2000 for stage in ("record", "extra")}
    own = replace(changed(preset, whole | {"play.episodes": 20}), name=preset.name)
    return replace(changed(own, dict(preset.changes)), name=preset.name)
