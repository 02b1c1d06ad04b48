"""A benchmark means something only if its two sides do the same work."""

from benchmarks import training
from protox_lib.encoders.pretraining import PretrainConfig

CONFIG = PretrainConfig(width=4, latent=5)


def test_the_plain_loops_compute_what_ours_do(toy_splits):
    assert training.checked_cloning(toy_splits.train, 4).encoder.width == 4
    assert training.checked_vae(toy_splits.train, CONFIG).encoder.width == 4
