"""What the two kinds of explainer share. A *head* decides by comparing with recorded states."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import nn


def distances_between(points: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """Euclidean distances (n, m) between the rows of (n, d) and (m, d)."""
    # |a - b|² = |a|² - 2ab + |b|² is one matrix product. Centring first limits its rounding.
    centre = others.detach().mean(dim=0)
    return torch.cdist(points - centre, others - centre, compute_mode="use_mm_for_euclid_dist")


class Decisions(NamedTuple):
    """Some states' decisions, each with the first few terms of its explanation.

    Attributes:
        logits: The evidence for each action, (states, actions).
        prototypes: The terms' prototypes, (states, top).
        similarities: Their similarities, (states, top).
        weights: What each counts for the chosen action, (states, top).
        nearest: The highest similarity to any prototype, (states,).
    """

    logits: np.ndarray
    prototypes: np.ndarray
    similarities: np.ndarray
    weights: np.ndarray
    nearest: np.ndarray


class Head(nn.Module, ABC):
    """Features, (batch, features), to evidence for each action, and the terms of that evidence.

    Attributes:
        noun: What a page calls one of its recorded states.
        prototypes: Their points, (prototypes, features).
        prototype_actions: The action that each stands for, (prototypes,).
        scale: How fast similarity falls with distance.
    """

    noun: str
    prototypes: torch.Tensor
    prototype_actions: torch.Tensor
    scale: torch.Tensor

    def __init__(self, prototype_actions: torch.Tensor, scale: float) -> None:
        super().__init__()
        self.register_buffer("prototype_actions", prototype_actions.clone())
        self.register_buffer("scale", torch.tensor(scale, device=prototype_actions.device))

    def embed(self, features: torch.Tensor) -> torch.Tensor:
        """The points that are compared with the prototypes, (batch, features)."""
        return features

    @abstractmethod
    def similarity(self, distances: torch.Tensor) -> torch.Tensor:
        """1 at a distance of zero, falling towards 0."""

    @torch.no_grad()
    def similarity_of(self, distances: np.ndarray) -> np.ndarray:
        """``similarity`` for NumPy arrays, as float64. Not every GPU can compute in that."""
        precision = torch.float64 if self.scale.is_cpu else torch.float32
        given = torch.tensor(distances, dtype=precision, device=self.scale.device)
        return self.similarity(given).cpu().double().numpy()

    @torch.no_grad()
    def exact_similarities(self, features: torch.Tensor) -> np.ndarray:
        """(batch, prototypes) in float64, where a state's distance to itself is truly zero."""
        points, prototypes = self.embed(features).cpu().double(), self.prototypes.cpu().double()
        return self.similarity_of(torch.cdist(points, prototypes).numpy())

    @abstractmethod
    def decide(self, similarities: np.ndarray, top: int) -> Decisions:
        """The decisions, from similarities (batch, prototypes)."""

    @torch.no_grad()
    def decisions(self, features: torch.Tensor, top: int) -> Decisions:
        """The same from features (batch, features)."""
        return self.decide(self.exact_similarities(features), top)

    @abstractmethod
    def last_layer(self) -> np.ndarray:
        """What each prototype counts for each action, float64 (actions, prototypes)."""

    # The methods below take one state's similarities, (prototypes,).

    def weights_in_force(self, similarities: np.ndarray) -> np.ndarray:
        """The weights by which this state's similarities add up to its evidence."""
        return self.last_layer()

    def voters(self, similarities: np.ndarray) -> list[int]:
        """The few that decide alone, nearest first. Empty where every prototype has a say."""
        return []

    @abstractmethod
    def ranking(self, similarities: np.ndarray, action: int) -> np.ndarray:
        """All the prototypes, in the order in which an explanation of ``action`` lists them."""

    @abstractmethod
    def fewest_removals(self, similarities: np.ndarray, action: int) -> list[int] | None:
        """A smallest set of prototypes without which a rival beats ``action``, if there is one."""

    @abstractmethod
    def remove(self, numbers: list[int]) -> None:
        """Take some prototypes' say away. All keep their numbers."""

    @abstractmethod
    def relabel(self, numbers: list[int], action: int) -> None:
        """Let some prototypes stand for another action."""
