"""The encoder f: a ResNet-18 without its pooling and classifier, at any width."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.resnet import BasicBlock

from protox_lib.demos.demonstrations import Demonstrations

STRIDE = 32  # of the whole network


class Shortcut(nn.Conv2d):
    """A 1×1 convolution of stride 2 that drops the unused pixels itself.

    PyTorch 2.10's own corrupts memory on the CPU in its backward pass, given ``channels_last``
    and fewer than eight channels.
    """

    def __init__(self, before: int, after: int) -> None:
        super().__init__(before, after, 1, stride=2, bias=False)

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return nn.functional.conv2d(input[..., ::2, ::2], self.weight, self.bias)


class ResNetEncoder(nn.Module):
    """uint8 states (batch, channels, size, size) to features (batch, 8 * width * side * side).

    Args:
        state_shape: (channels, size, size). A size of 84 gives a last map of side 3.
        width: Channels of the first stage. The standard ResNet-18 has 64.
    """

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, state_shape: tuple[int, int, int], width: int) -> None:
        super().__init__()
        self.state_shape, self.width = state_shape, width
        self.side = -(-state_shape[1] // STRIDE)
        self.feature_count = 8 * width * self.side**2
        self.register_buffer("centre", torch.zeros(state_shape))
        self.register_buffer("spread", torch.tensor(255.0))
        self.stem = nn.Sequential(
            nn.Conv2d(state_shape[0], width, 7, stride=2, padding=3, bias=False),
            nn.BatchNorm2d(width),
            nn.MaxPool2d(3, stride=2, padding=1),
            nn.ReLU(inplace=True),  # after the pooling: the same result for a quarter of the work
        )
        blocks = [BasicBlock(width, width), BasicBlock(width, width)]
        for before in (width, 2 * width, 4 * width):
            after = 2 * before
            shortcut = nn.Sequential(Shortcut(before, after), nn.BatchNorm2d(after))
            blocks += [BasicBlock(before, after, 2, shortcut), BasicBlock(after, after)]
        self.blocks = nn.Sequential(*blocks)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def centre_on(self, demos: Demonstrations) -> "ResNetEncoder":
        """Subtract the typical frame from every input, so that a tiny ball stands out."""
        sample = torch.tensor(demos.states[:: max(1, len(demos) // 500)])
        self.centre.copy_(sample.median(dim=0).values)
        self.spread.copy_((sample.float() - self.centre.cpu()).std().clamp(min=1))
        return self

    def deviation(self, states: torch.Tensor) -> torch.Tensor:
        """How states differ from the typical one, as new floats in ``channels_last`` layout."""
        # The layout is changed while the pixels are still bytes, which is four times less to move.
        pixels = states.contiguous(memory_format=torch.channels_last)
        centre = self.centre[None].contiguous(memory_format=torch.channels_last)
        return pixels.to(centre.dtype, copy=True).sub_(centre)

    def normalise(self, states: torch.Tensor) -> torch.Tensor:
        """Pixels from 0 to 255 as the first convolution takes them."""
        return self.deviation(states).div_(self.spread)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.blocks(self.stem(self.normalise(states))).flatten(1)

    def folded(self) -> "ResNetEncoder":
        """A faster copy for inference, with each batch norm folded into its convolution."""
        folded = copy.deepcopy(self).eval().requires_grad_(False)
        for parent in list(folded.modules()):
            children = list(parent.named_children())
            for (name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, fuse_conv_bn_eval(conv, norm))
                    setattr(parent, norm_name, nn.Identity())
        return folded.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def new_encoder(demos: Demonstrations, width: int, *, seed: int) -> ResNetEncoder:
    """An encoder with random weights for the states of ``demos``."""
    torch.manual_seed(seed)
    return ResNetEncoder(demos.view.state_shape, width).centre_on(demos)


@torch.no_grad()
def untrained_encoder(demos: Demonstrations, width: int, *, seed: int) -> ResNetEncoder:
    """A fair control: random weights, but batch norms that have measured the data."""
    encoder, generator = new_encoder(demos, width, seed=seed), np.random.default_rng(seed)
    for _ in range(40):
        encoder(torch.tensor(demos.states[generator.integers(len(demos), size=64)]))
    return encoder.eval()
