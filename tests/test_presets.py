from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from toy import toy_demos

from protox_lib import ProtoxError
from protox_lib.demos.view import StateView
from protox_lib.encoders.kinds import new_encoder
from protox_lib.encoders.pretraining import pretrain
from protox_lib.pipeline.presets import PAPER, get_preset
from protox_lib.pipeline.tuning import tuned
from protox_lib.protox.training import fit_protox
from protox_lib.runtime.checkpoints import Checkpoint


def test_the_paper_preset_has_the_appendixs_numbers():
    pretraining = {
        **{"width": 64, "epochs": 100, "batch_size": 128, "learning_rate": 1e-4, "window": 15},
        **{"near_margin": 2, "far_margin": 2.5, "quadruplet_weight": 1000, "beta": 1.5},
    }
    protox = {
        **{"epochs": 1000, "patience": 50, "project_every": 25, "last_layer_epochs": 20},
        **{"separation_weight": 1e-4, "cluster_weight": 4e-4, "representation_weight": 1e-5},
        **{"isometry_weight": 1e-8, "isometry_every": 1, "scale": 0.05, "sharpness": None},
        **{f"{part}_learning_rate": 5e-6 for part in ("isometry", "prototype", "last_layer")},
    }
    assert pretraining.items() <= asdict(PAPER.pretrain).items()
    assert protox.items() <= asdict(PAPER.protox).items()
    assert PAPER.record.steps == 30_000 + 10_000


def test_the_paper_preset_takes_a_few_steps_on_the_cpu():
    demos, checkpoint = toy_demos(2, 20, view=StateView()), Checkpoint()
    vae = pretrain(demos, replace(PAPER.pretrain, epochs=2), seed=0, checkpoint=checkpoint)
    assert len(checkpoint.history) == 2
    assert not torch.equal(
        vae.encoder.stem[0].weight, new_encoder(demos, 64, seed=0).stem[0].weight
    )
    model, steps = fit_protox(vae.encoder, demos, demos, replace(PAPER.protox, epochs=1), seed=0)
    assert model.head.isometry.shape == (512 * 3 * 3, 512 * 3 * 3)
    assert not torch.equal(model.head.isometry, torch.eye(4608))
    np.testing.assert_array_equal(model.head.prototype_actions, demos.actions[steps])


def test_settings_are_read_from_text_and_mark_the_preset():
    given = {"pretrain.width": "12", "cloning.anneal": "False", "protox.sharpness": "none"}
    preset = get_preset("quick", given)
    assert (preset.pretrain.width, preset.cloning.anneal, preset.protox.sharpness) == (
        12,
        False,
        None,
    )
    assert preset.name == "quick (changed)"
    assert get_preset("quick", {"pretrain.width": 8}).name == "quick"


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("width", "8", "pretrain.width"),
        ("pretrain.epochs", "0", "1 or more"),
        ("pretrain.epochs", "2.5", "whole number"),
        ("pretrain.batch_size", "2", "4 or more"),
        ("pretrain.beta", "nan", "a number"),
        ("pretrain.anneal", "2", "true or false"),
    ],
)
def test_a_bad_setting_says_what_would_do(key, value, message):
    with pytest.raises(ProtoxError, match=message):
        get_preset("quick", {key: value})


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({}, ("small", "resnet")),
        ({"pretrain.encoder": "small"}, ("small", "small")),
        ({"pretrain.encoder": "resnet"}, ("resnet", "resnet")),
        ({"cloning.encoder": "small", "pretrain.encoder": "resnet"}, ("resnet", "small")),
    ],
)
def test_the_black_box_keeps_its_resnet_until_an_encoder_is_asked_for(settings, kinds):
    preset = tuned(get_preset("book", settings), "seaquest", "expert", "perturbed")
    assert (preset.pretrain.encoder, preset.cloning.encoder or preset.pretrain.encoder) == kinds


def test_the_quick_preset_trains_protox_as_the_book_does_only_smaller():
    quick, book = get_preset("quick"), get_preset("book")
    assert replace(quick.pretrain, width=16) == book.pretrain and quick.linear == book.linear
    assert replace(quick.protox, prototypes_per_action=50, batch_size=256) == book.protox
