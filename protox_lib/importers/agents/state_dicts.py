"""Bare state dicts, recognised by the names of their layers: CleanRL's and the Mario agents'."""

import math

import torch
from torch import nn

from protox_lib.importers.agents.layers import (
    Layers,
    check_all_used,
    convolution,
    linear,
    nature_cnn,
)
from protox_lib.importers.agents.options import AgentOptions
from protox_lib.importers.agents.weights import Weights
from protox_lib.runtime.errors import ProtoxError


class ExpectedReturn(nn.Module):
    """C51 gives each action a distribution over returns, the ``atoms``. Its score is the mean."""

    def __init__(self, atoms: torch.Tensor) -> None:
        super().__init__()
        self.atoms = nn.Buffer(atoms)

    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.unflatten(1, (-1, len(self.atoms))).softmax(dim=2) @ self.atoms


def mario_network(weights: Weights) -> Layers:
    """The published Mario agents' actor. Its dense layer has no activation."""
    names = ("conv1", "conv2", "conv3", "conv4")
    check_all_used(weights, (*names, "linear", "actor_linear", "critic_linear"))
    layers: Layers = []
    for name in names:
        layers += [convolution(weights, name, stride=2, padding=1), nn.ReLU()]
    return [*layers, nn.Flatten(), linear(weights, "linear"), linear(weights, "actor_linear")]


def cleanrl_network(weights: Weights) -> Layers:
    """The network of ``ppo_atari.py``, ``dqn_atari.py`` or ``c51_atari.py``."""
    head = "actor" if "actor.weight" in weights else "network.9"
    body = ("network.0", "network.2", "network.4", "network.7")
    check_all_used(weights, (*body, head, "critic", "atoms"))
    layers = [*nature_cnn(weights, "network", "network.7"), linear(weights, head)]
    if "atoms" in weights:
        layers.append(ExpectedReturn(weights["atoms"]))
    return layers


def read_state_dict(weights: Weights, options: AgentOptions) -> tuple[Layers, AgentOptions]:
    """The network, and ``options`` completed by what its tool usually does."""
    if "actor_linear.weight" in weights:
        network, wrappers, first = mario_network(weights), "mario", "conv1"
    elif "network.0.weight" in weights:
        network, wrappers, first = cleanrl_network(weights), "cleanrl", "network.0"
    else:
        raise ValueError(f"its layers are called {', '.join(list(weights)[:3])} and so on")
    channels = weights[f"{first}.weight"].shape[1]
    return network, with_channels(options, channels).or_else(wrappers=wrappers, scale=True)


def with_channels(options: AgentOptions, channels: int) -> AgentOptions:
    """Complete colour and stack from the input's channels. An RGB frame fills three."""
    if channels % 3 == 0 and options.colour is None and options.stack is None:
        raise ProtoxError(
            f"The network takes {channels} channels, and its file does not say whether they are "
            f"grey frames or RGB. For {channels} grey frames pass --agent-no-colour, and for "
            f"{channels // 3} in RGB pass --agent-colour."
        )
    options = options.or_else(colour=channels == 3 * (options.stack or 0))
    return options.or_else(stack=math.ceil(channels / 3) if options.colour else channels)
