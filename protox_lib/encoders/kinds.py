"""The table of encoders, and new ones of each kind."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.base import Encoder
from protox_lib.encoders.resnet18 import ResNetEncoder
from protox_lib.encoders.small import SmallEncoder
from protox_lib.runtime.errors import ProtoxError

ENCODERS: dict[str, type[Encoder]] = {
    "resnet": ResNetEncoder,
    "small": SmallEncoder,
}


def build_encoder(state_shape: tuple[int, int, int], info: Mapping[str, Any]) -> Encoder:
    """An encoder with random weights, of the kind and width that ``encoder_info`` gave."""
    kind = info.get("encoder", "resnet")
    if kind not in ENCODERS:
        raise ProtoxError(
            f"There is no kind of encoder called {kind!r}. Choose one of: {', '.join(ENCODERS)}. "
            "If a file names it, use the protox-lib that wrote the file."
        )
    return ENCODERS[kind](state_shape, info["width"])


def encoder_info(encoder: Encoder) -> dict[str, Any]:
    """What a file must say about an encoder. One that names no kind holds a ResNet."""
    kinds = [kind for kind, each in ENCODERS.items() if each is type(encoder)]
    if not kinds:
        raise ProtoxError(
            f"A {type(encoder).__name__} could not be loaded again. Add it to ENCODERS in "
            "protox_lib/encoders/kinds.py before saving it."
        )
    return {"width": encoder.width} | ({} if kinds[0] == "resnet" else {"encoder": kinds[0]})


def new_encoder(demos: Demonstrations, width: int, *, seed: int, kind: str = "resnet") -> Encoder:
    """An encoder with random weights for the states of ``demos``."""
    torch.manual_seed(seed)
    return build_encoder(demos.view.state_shape, {"encoder": kind, "width": width}).centre_on(demos)


@torch.no_grad()
def untrained_encoder(
    demos: Demonstrations, width: int, *, seed: int, kind: str = "resnet"
) -> Encoder:
    """A fair control: random weights, but batch norms that have measured the data."""
    encoder, generator = (
        new_encoder(demos, width, seed=seed, kind=kind),
        np.random.default_rng(seed),
    )
    for _ in range(40):
        encoder(torch.tensor(demos.states[generator.integers(len(demos), size=64)]))
    return encoder.eval()
