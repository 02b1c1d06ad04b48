"""A benchmark means something only if its two sides do the same work."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from benchmarks import training
from protox_lib.encoders.pretraining import PretrainConfig, pretraining_loss

CONFIG = PretrainConfig(width=4, latent=5)


def test_the_plain_loops_compute_what_ours_do(toy_splits):
    assert training.checked_cloning(toy_splits.train, 4).encoder.width == 4
    assert training.checked_vae(toy_splits.train, CONFIG).encoder.width == 4


@pytest.mark.parametrize("change", [{"beta": 1.4}, {"near_margin": 2.01}])
def test_a_slightly_different_loss_is_caught(toy_splits, monkeypatch, change):
    def different(vae, states, config):
        return pretraining_loss(vae, states, replace(config, **change))

    monkeypatch.setattr(training, "pretraining_loss", different)
    with pytest.raises(AssertionError, match="differ in the loss"):
        training.checked_vae(toy_splits.train, CONFIG)


def test_the_same_loss_with_one_gradient_a_thousandth_out_is_caught(toy_splits, monkeypatch):
    def different(vae, states, config):
        vae.decoder.layers[0].bias.register_hook(lambda gradient: 1.001 * gradient)
        return pretraining_loss(vae, states, config)

    monkeypatch.setattr(training, "pretraining_loss", different)
    with pytest.raises(AssertionError, match=r"gradient of decoder.layers.0.bias, by 0.100%"):
        training.checked_vae(toy_splits.train, CONFIG)


def test_gradients_of_zero_prove_nothing():
    def loss(model):
        return 1 + 0 * model(torch.ones(2).double()).sum()

    with pytest.raises(AssertionError, match="gradient of weight"):
        training.check_same(nn.Linear(2, 1), loss, loss)
