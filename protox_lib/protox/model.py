"""ProtoX: a frozen encoder, an isometry layer, prototypes, and a linear layer of evidence."""

import numpy as np
import torch
from torch import nn

from protox_lib.encoders.base import Encoder
from protox_lib.protox.head import Decisions, Head, distances_between


def scale_from_data(features: torch.Tensor, sharpness: float) -> float:
    """The scale at which two typical states have a similarity of exp(-sharpness)."""
    sample = features[:: max(1, len(features) // 500)].cpu()
    return sharpness / max(float(torch.pdist(sample).mean()), 1e-6)


class PrototypeHead(Head):
    """Features f(x), (batch, features), to the evidence for each action, (batch, actions).

    Attributes:
        isometry: The square matrix A, which starts as the identity.
        weights: What a prototype's similarity counts for each action, (actions, prototypes).
    """

    noun = "prototype"
    prototypes: nn.Parameter

    def __init__(
        self,
        prototypes: torch.Tensor,
        prototype_actions: torch.Tensor,
        action_count: int,
        scale: float,
    ) -> None:
        super().__init__(prototype_actions, scale)
        device = prototypes.device
        own = torch.arange(action_count, device=device)[:, None] == prototype_actions
        self.isometry = nn.Parameter(torch.eye(prototypes.shape[1], device=device))
        self.prototypes = nn.Parameter(prototypes.clone())
        self.weights = nn.Parameter(torch.where(own, 1.0, -0.5))

    def embed(self, features: torch.Tensor) -> torch.Tensor:
        """z = Af(x), (batch, features)."""
        return features @ self.isometry.T

    def distances(self, features: torch.Tensor) -> torch.Tensor:
        """From each z to each prototype, (batch, prototypes)."""
        return distances_between(self.embed(features), self.prototypes)

    def similarity(self, distances: torch.Tensor) -> torch.Tensor:
        """1 at a distance of zero, falling towards 0. Every analysis asks here."""
        return torch.exp(-self.scale * distances)

    def evidence(self, distances: torch.Tensor) -> torch.Tensor:
        """The logits, (batch, actions). There is no bias: all of it comes from prototypes."""
        return self.similarity(distances) @ self.weights.T

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.evidence(self.distances(features))

    def last_layer(self) -> np.ndarray:
        """The weights, float64 (actions, prototypes)."""
        return self.weights.detach().cpu().double().numpy()

    def decide(self, similarities: np.ndarray, top: int) -> Decisions:
        """From similarities (batch, prototypes). The terms with the most evidence come first."""
        weights = self.last_layer()
        logits = similarities @ weights.T
        own = weights[logits.argmax(axis=1)]
        first = np.argsort(-similarities * own, axis=1, kind="stable")[:, :top]
        shown = (np.take_along_axis(each, first, axis=1) for each in (similarities, own))
        return Decisions(logits, first, *shown, similarities.max(axis=1))  # type: ignore[call-arg]

    def ranking(self, similarities: np.ndarray, action: int) -> np.ndarray:
        """The prototypes by their evidence for an action."""
        return np.argsort(-similarities * self.last_layer()[action], kind="stable")

    def remove(self, numbers: list[int]) -> None:
        self.weights.data[:, numbers] = 0

    def relabel(self, numbers: list[int], action: int) -> None:
        for k in numbers:
            old = int(self.prototype_actions[k])
            self.weights.data[[old, action], k] = self.weights.data[[action, old], k]
            self.prototype_actions[k] = action

    def fewest_removals(self, similarities: np.ndarray, action: int) -> list[int] | None:
        """Against each rival, remove the largest terms of the lead until none of it is left."""
        weights, found = self.last_layer(), []
        for terms in (weights[action] - weights) * similarities:
            order = np.argsort(-terms, kind="stable")
            left = np.cumsum(terms[order][::-1])[::-1]  # without the first 0, 1, 2... terms
            if (left < 0).any():
                found.append(order[: np.argmax(left < 0)].tolist())
        return min(found, key=len, default=None)

    @torch.no_grad()
    def select(self, kept: torch.Tensor) -> "PrototypeHead":
        """A copy with only some of the prototypes, given by indices or a mask."""
        head = type(self)(
            self.prototypes[kept],
            self.prototype_actions[kept],
            len(self.weights),
            float(self.scale),
        )
        head.isometry.copy_(self.isometry)
        head.weights.copy_(self.weights[:, kept])
        return head


class ProtoX(nn.Module):
    """uint8 states (batch, channels, size, size) to logits (batch, actions)."""

    def __init__(self, encoder: Encoder, head: Head) -> None:
        super().__init__()
        self.encoder, self.head = encoder.requires_grad_(False).eval(), head

    def train(self, mode: bool = True) -> "ProtoX":
        super().train(mode)
        self.encoder.eval()  # requires_grad alone would let the batch norms' statistics drift
        return self

    def embed(self, states: torch.Tensor) -> torch.Tensor:
        """z = Af(x), (batch, features)."""
        return self.head.embed(self.encoder(states))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(states))
