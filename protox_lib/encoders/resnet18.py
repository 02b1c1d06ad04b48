"""The encoder f: a ResNet-18 without its pooling and classifier, at any width."""

from typing import Self

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.resnet import BasicBlock

from protox_lib.encoders.base import Encoder
from protox_lib.runtime.errors import ProtoxError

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


class ResNetEncoder(Encoder):
    """uint8 states (batch, channels, size, size) to features (batch, 8 * width * side * side).

    Args:
        state_shape: (channels, size, size). A size of 84 gives a last map of side 3.
        width: Channels of the first stage. The standard ResNet-18 has 64.
    """

    def __init__(self, state_shape: tuple[int, int, int], width: int) -> None:
        super().__init__(state_shape, width)
        self.side = -(-state_shape[1] // STRIDE)
        self.feature_count = 8 * width * self.side**2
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

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        if states.is_mps and self.training:  # pytorch/pytorch#175189
            raise ProtoxError(
                "On MPS, PyTorch is reported to compute batch norm's gradients wrongly in the "
                "memory layout that this ResNet uses. Train it with --device cpu."
            )
        return self.blocks(self.stem(self.normalise(states))).flatten(1)

    def folded(self) -> Self:
        """A faster copy for inference, with each batch norm folded into its convolution."""
        folded = super().folded()
        for parent in list(folded.modules()):
            children = list(parent.named_children())
            for (name, conv), (norm_name, norm) in zip(children, children[1:], strict=False):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    setattr(parent, name, fuse_conv_bn_eval(conv, norm))
                    setattr(parent, norm_name, nn.Identity())
        return folded.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
