"""What every encoder f offers."""

import copy
from typing import Self

import torch
from torch import nn

from protox_lib.demos.demonstrations import Demonstrations


class Encoder(nn.Module):
    """uint8 states (batch, channels, size, size) to features (batch, feature_count).

    A kind of encoder is built from a state's shape and a width. It sets ``feature_count``, and its
    ``forward`` starts with ``normalise``.

    Attributes:
        centre: The typical state, which is also the background that importance maps fill with.
        spread: How far pixels usually are from it.
    """

    feature_count: int
    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, state_shape: tuple[int, int, int], width: int) -> None:
        super().__init__()
        self.state_shape, self.width = state_shape, width
        self.register_buffer("centre", torch.zeros(state_shape))
        self.register_buffer("spread", torch.tensor(255.0))

    def centre_on(self, demos: Demonstrations) -> Self:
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
        """Pixels from 0 to 255 as the first layer takes them."""
        return self.deviation(states).div_(self.spread)

    def folded(self) -> Self:
        """A copy for inference. A kind may make it faster, if its features stay the same."""
        return copy.deepcopy(self).eval().requires_grad_(False)
