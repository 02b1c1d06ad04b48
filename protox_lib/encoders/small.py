"""A small encoder: three convolutions and one linear layer, as Atari agents themselves use."""

import torch
from torch import nn

from protox_lib.encoders.base import Encoder


class SmallEncoder(Encoder):
    """uint8 states (batch, channels, size, size) to features (batch, 16 * width)."""

    def __init__(self, state_shape: tuple[int, int, int], width: int) -> None:
        super().__init__(state_shape, width)
        self.feature_count, side = 16 * width, state_shape[1] // 8
        padding = 0 if side >= 8 else 1  # a tiny state has no border to spare
        self.convolutions = nn.Sequential(
            nn.Conv2d(state_shape[0], width, 8, stride=4, padding=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, 2 * width, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * width, 2 * width, 3, padding=padding),
            nn.ReLU(inplace=True),
        )
        self.linear = nn.Linear(2 * width * (side - 2 + 2 * padding) ** 2, self.feature_count)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def from_pixels(self, pixels: torch.Tensor) -> torch.Tensor:
        """The features of states that ``normalise`` has prepared."""
        return self.linear(self.convolutions(pixels).flatten(1)).relu()

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.from_pixels(self.normalise(states))


class SmallDecoder(nn.Module):
    """Latents (batch, latent) to how states differ from the typical one, in pixels from 0 to 1."""

    def __init__(self, encoder: Encoder, latent: int) -> None:
        super().__init__()
        channels, self.size, _ = encoder.state_shape
        width, side = encoder.width, -(-self.size // 8)
        paint = nn.ConvTranspose2d(width, channels, 4, stride=4, bias=False)
        nn.init.zeros_(paint.weight)  # so that it starts by drawing the typical state
        self.layers = nn.Sequential(
            nn.Linear(latent, encoder.feature_count),
            nn.ReLU(inplace=True),
            nn.Linear(encoder.feature_count, 2 * width * side**2),
            nn.ReLU(inplace=True),
            nn.Unflatten(1, (2 * width, side, side)),
            nn.ConvTranspose2d(2 * width, width, 4, stride=2, padding=1),
            nn.ReLU(inplace=True),
            paint,
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, latents: torch.Tensor) -> torch.Tensor:
        return self.layers(latents)[..., : self.size, : self.size]
