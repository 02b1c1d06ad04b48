"""How long a run will take, from a few timed steps on this device."""

import time
from collections.abc import Callable, Iterable
from functools import cache

import torch

from protox_lib.demos.splits import SHARES
from protox_lib.demos.view import StateView
from protox_lib.encoders.base import build_encoder
from protox_lib.encoders.siamese_vae import SiameseVAE
from protox_lib.encoders.small import SmallEncoder
from protox_lib.methods import METHODS
from protox_lib.pipeline.presets import Preset
from protox_lib.runtime.devices import mixed_precision

TIMED_SIZE, TIMED_SIDE = 84, 512  # the largest state and square matrix that are timed


def _seconds(loss: Callable[[], torch.Tensor], device: torch.device) -> float:
    """Of one forward and backward pass, once the kernels are warm."""
    for _ in range(2):
        start = time.perf_counter()
        with mixed_precision(device):
            value = loss()
        value.backward()
        torch.ones(1, device=device).item()  # waits for a GPU to finish
    return time.perf_counter() - start


def training_seconds(
    preset: Preset,
    methods: Iterable[str],
    view: StateView,
    steps: int,
    actions: int,
    device: torch.device,
    with_agent: bool = False,
) -> float:
    """A rough time for training some methods, if no stage stops early.

    Only small pieces are timed, and scaled up: one step at full size can take minutes.
    """
    batch = 32 if device.type == "cpu" else 128
    channels, size, _ = view.state_shape
    small, config = min(size, TIMED_SIZE), preset.pretrain
    info = {"encoder": config.encoder, "width": config.width}
    encoder = build_encoder((channels, small, small), info)
    vae = SiameseVAE(encoder, config.latent).to(device)
    states = torch.randint(256, (batch, channels, small, small), dtype=torch.uint8, device=device)
    share = (size / small) ** 2 / batch

    def pretraining() -> float:
        return _seconds(lambda: vae(states)[1], device) * share * config.epochs

    @cache
    def one_pass(kind: str = "") -> float:
        network = build_encoder(
            (channels, small, small), info | {"encoder": kind or config.encoder}
        )
        network.to(device)
        return _seconds(lambda: network(states).sum(), device) * share

    def head() -> float:
        square = torch.eye(TIMED_SIDE, device=device, requires_grad=True)
        product = _seconds(lambda: (square @ square).sum(), device) / TIMED_SIDE**3
        features, own = build_encoder(view.state_shape, info).feature_count, preset.protox
        iso = features / own.isometry_every / own.batch_size
        return product * features**2 * (2 + iso) * own.epochs  # with distances and Adam

    def small_network() -> float:
        network = SmallEncoder((channels, small, small), preset.small.width).to(device)
        epochs = preset.small.epochs * (1 + preset.extra.steps / (SHARES[0] * steps))
        passes = epochs if with_agent else preset.small.demos_epochs
        return _seconds(lambda: network(states).sum(), device) * share * passes

    black_box = preset.cloning.encoder
    with_prototypes = 1 + actions * preset.compact.prototypes_per_action / preset.compact.batch_size
    # For one training state, by the config that a method trains with. Most also encode it once.
    costs: dict[str, Callable[[], float]] = {
        "pretrain": pretraining,
        "cloning": lambda: one_pass(black_box) * (preset.cloning.epochs + 0.5),
        "compact": lambda: one_pass(black_box) * (preset.compact.epochs * with_prototypes + 0.5),
        "small": small_network,
        "linear": lambda: one_pass() / 2,
        "protox": lambda: head() + one_pass() / 2,
    }
    keys = [key for name in methods for key in METHODS[name].settings if key in costs]
    return sum(costs[key]() for key in keys) * SHARES[0] * steps


def in_words(seconds: float) -> str:
    """Such as "4 minutes" or "2.5 hours"."""
    if seconds < 90:
        return "a minute"
    if seconds < 5400:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours" if seconds < 48 * 3600 else f"{seconds / 86400:.0f} days"
