"""The siamese β-VAE: the encoder with a latent layer and a decoder that mirrors it."""

import torch
from torch import nn
from torchvision.models.resnet import BasicBlock

from protox_lib.encoders.base import Encoder
from protox_lib.encoders.resnet18 import STRIDE
from protox_lib.encoders.small import SmallDecoder, SmallEncoder


class ResNetDecoder(nn.Module):
    """Latents (batch, latent) to how states differ from the typical one, in pixels from 0 to 1."""

    def __init__(self, encoder: Encoder, latent: int) -> None:
        super().__init__()
        channels, self.size, _ = encoder.state_shape
        width, side = encoder.width, -(-self.size // STRIDE)
        layers: list[nn.Module] = [
            nn.Linear(latent, 8 * width * side**2),
            nn.Unflatten(1, (8 * width, side, side)),
        ]
        for before, stride in (8 * width, 16), (4 * width, 8), (2 * width, 4):
            after = before // 2
            shortcut = nn.Sequential(nn.Conv2d(before, after, 1, bias=False), nn.BatchNorm2d(after))
            layers += [
                BasicBlock(before, before),
                BasicBlock(before, after, downsample=shortcut),
                nn.Upsample(size=-(-self.size // stride)),  # the encoder's sides, in reverse
            ]
        # Each cell of the last map paints a 4 by 4 patch, which undoes the stem.
        paint = nn.ConvTranspose2d(width, channels, 4, stride=4, bias=False)
        nn.init.zeros_(paint.weight)
        layers += [BasicBlock(width, width), BasicBlock(width, width), paint]
        self.layers = nn.Sequential(*layers)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, latents: torch.Tensor) -> torch.Tensor:
        return self.layers(latents)[..., : self.size, : self.size]


class SiameseVAE(nn.Module):
    """Only the encoder is kept after pre-training; the rest is there to train it."""

    def __init__(self, encoder: Encoder, latent: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.to_latent = nn.Linear(encoder.feature_count, 2 * latent)
        mirror = SmallDecoder if isinstance(encoder, SmallEncoder) else ResNetDecoder
        self.decoder = mirror(encoder, latent)

    def posterior(self, states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and log-variance of q(u | x), each (batch, latent)."""
        mean, log_variance = self.to_latent(self.encoder(states)).float().chunk(2, dim=1)
        return mean, log_variance.clamp(-20, 10)

    def reconstruct(self, latents: torch.Tensor) -> torch.Tensor:
        """States with pixels near 0 to 1, (batch, channels, size, size)."""
        return self.decoder(latents) + self.encoder.centre / 255

    def forward(
        self, states: torch.Tensor, every: int = 1
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The latent means, and the batch's mean reconstruction error and KL divergence.

        The error is estimated from one state in ``every``, which spares the decoder the rest.
        """
        mean, log_variance = self.posterior(states)
        latents = (mean + (log_variance / 2).exp() * torch.randn_like(mean))[::every]
        # The same error as reconstruct(latents) against the state, with fewer passes over pixels.
        wanted = self.encoder.deviation(states[::every]).div_(255)
        error = nn.functional.mse_loss(self.decoder(latents), wanted, reduction="sum")
        kl = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return mean, error / len(latents), kl / len(states)
