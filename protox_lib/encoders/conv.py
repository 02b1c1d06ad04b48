"""The four-layer encoder φ of Supervise Thyself, and the VAE that is built on it."""

import torch
from torch import nn

LAYERS = 4  # each halves the side


class ConvEncoder(nn.Module):
    """uint8 frames (batch, channels, size, size) to embeddings (batch, features).

    Args:
        state_shape: (channels, size, size).
        width: Channels of the first layer, which double in each later one. The paper has 32.
        feature_count: Length of an embedding.
    """

    def __init__(
        self, state_shape: tuple[int, int, int], width: int, feature_count: int = 32
    ) -> None:
        super().__init__()
        self.state_shape, self.width, self.feature_count = state_shape, width, feature_count
        self.side = state_shape[1] // 2**LAYERS
        self.channels = [state_shape[0], *(width * 2**layer for layer in range(LAYERS))]
        self.convolutions = nn.Sequential()
        for before, after in zip(self.channels, self.channels[1:], strict=False):
            self.convolutions.append(nn.Conv2d(before, after, 4, stride=2, padding=1))
            self.convolutions.append(nn.ReLU(inplace=True))
        self.to_hidden = nn.Linear(self.channels[-1] * self.side**2, 16 * width)
        self.to_features = nn.Linear(16 * width, feature_count)
        for layer in self.modules():  # PyTorch's default would fade the signal at every layer
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def normalise(self, states: torch.Tensor) -> torch.Tensor:
        """Pixels from 0 to 255 as new floats from -1 to 1."""
        pixels = torch.stack(states.unbind(1), dim=-1)  # the quickest way to ``channels_last``
        return pixels.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)

    def hidden(self, states: torch.Tensor) -> torch.Tensor:
        """The last layer but one, (batch, 16 * width)."""
        return self.to_hidden(self.convolutions(self.normalise(states)).flatten(1)).relu()

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.to_features(self.hidden(states))


class ConvVAE(nn.Module):
    """φ gives the posterior's mean. A layer beside φ's last gives its variance."""

    def __init__(self, encoder: ConvEncoder) -> None:
        super().__init__()
        self.encoder, channels, side = encoder, encoder.channels[::-1], encoder.side
        self.to_log_variance = nn.Linear(encoder.to_features.in_features, encoder.feature_count)
        self.decoder = nn.Sequential(
            nn.Linear(encoder.feature_count, channels[0] * side**2),
            nn.Unflatten(1, (channels[0], side, side)),
        )
        for before, after in zip(channels, channels[1:], strict=False):
            self.decoder.append(nn.ReLU())
            self.decoder.append(nn.ConvTranspose2d(before, after, 4, stride=2, padding=1))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, states: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The latent means, and the batch's mean reconstruction error and KL divergence."""
        hidden = self.encoder.hidden(states)
        mean = self.encoder.to_features(hidden).float()
        log_variance = self.to_log_variance(hidden).float().clamp(-20, 10)
        drawn = self.decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean)).float()
        error = nn.functional.mse_loss(drawn, self.encoder.normalise(states), reduction="sum")
        kl = (mean.square() + log_variance.exp() - 1 - log_variance).sum() / 2
        return mean, error / len(states), kl / len(states)
