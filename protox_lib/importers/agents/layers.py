"""Layers that take their sizes from stored weights."""

import torch
from torch import nn

from protox_lib.importers.agents.weights import Weights

Layers = list[nn.Module]


class Input(nn.Module):
    """From a batch of a view's uint8 states to floats with their channels first."""

    def __init__(self, *, scale: bool) -> None:
        super().__init__()
        self.scale = scale

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        if states.ndim == 5:  # colour: each frame brings three channels
            states = states.permute(0, 1, 4, 2, 3).flatten(1, 2)
        elif states.ndim == 3:  # RAM
            states = states.flatten(1)
        return states / 255 if self.scale else states.float()


def linear(weights: Weights, name: str) -> nn.Module:
    """The stored linear layer called ``name``."""
    outputs, inputs = weights[f"{name}.weight"].shape
    return filled(nn.Linear(inputs, outputs, device="meta"), weights, name)


def convolution(weights: Weights, name: str, *, stride: int, padding: int = 0) -> nn.Module:
    """The stored convolution called ``name``. Weights do not record a stride or padding."""
    outputs, inputs, height, width = weights[f"{name}.weight"].shape
    layer = nn.Conv2d(inputs, outputs, (height, width), stride, padding, device="meta")
    return filled(layer, weights, name)


def filled(layer: nn.Module, weights: Weights, name: str) -> nn.Module:
    """``layer`` with the weight and bias stored under ``name``."""
    stored = {part: weights[f"{name}.{part}"] for part in ("weight", "bias")}
    layer.load_state_dict(stored, assign=True)
    return layer


def nature_cnn(weights: Weights, convolutions: str, dense: str) -> Layers:
    """DQN's three convolutions and dense layer, which nearly every Atari agent uses."""
    layers: Layers = []
    for index, kernel, stride in ((0, 8, 4), (2, 4, 2), (4, 3, 1)):
        name = f"{convolutions}.{index}"
        if weights[f"{name}.weight"].shape[2:] != (kernel, kernel):
            raise ValueError(f"{name} is not the usual {kernel} by {kernel} convolution")
        layers += [convolution(weights, name, stride=stride), nn.ReLU()]
    return [*layers, nn.Flatten(), linear(weights, dense), nn.ReLU()]


def check_all_used(weights: Weights, known: tuple[str, ...]) -> None:
    """Refuse a layer that is not in ``known``: the network would run without it, wrongly."""
    for name in weights:
        if not any(name == layer or name.startswith(f"{layer}.") for layer in known):
            raise ValueError(f"it has an extra layer, {name}")
