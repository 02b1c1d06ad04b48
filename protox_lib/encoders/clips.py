"""Clips: runs of consecutive steps, so that one batch holds a great many quadruplets."""

from typing import NamedTuple

import numpy as np
import torch

from protox_lib.encoders.quadruplets import QuadrupletSampler


class Roles(NamedTuple):
    """Whether state j can take a role for anchor i, each (batch, batch)."""

    positive: np.ndarray
    near: np.ndarray
    far: np.ndarray


class ClipSampler:
    """Draws clips of ``length`` steps, each around a step that can be an anchor.

    With ``repeats_once``, a state that occurs many times is no likelier to be a clip's middle.
    """

    def __init__(self, rules: QuadrupletSampler, length: int, *, repeats_once: bool = False):
        self.rules, self.length = rules, min(length, len(rules.demos))
        _, state, counts = np.unique(
            rules.demos.state_keys[rules.anchors], return_inverse=True, return_counts=True
        )
        self.chances = 1 / counts[state] / len(counts) if repeats_once else None

    def sample(self, states: int, generator: np.random.Generator) -> np.ndarray:
        """The steps of as many clips as fit into ``states``, and at least two, end to end."""
        count = max(2, states // self.length)  # far negatives come from the other clips
        middles = generator.choice(self.rules.anchors, count, p=self.chances)
        starts = (middles - self.length // 2).clip(0, len(self.rules.demos) - self.length)
        return (starts[:, None] + np.arange(self.length)).ravel()

    def roles(self, steps: np.ndarray) -> Roles:
        """Who can be what among some steps. A clip may run on into the next episode."""
        anchors, actions = steps[:, None], self.rules.demos.actions
        near, same = self.rules.near(anchors, steps), actions[anchors] == actions[steps]
        return Roles(near & same & (anchors != steps), near & ~same, self.rules.far(anchors, steps))


def batch_loss(
    latents: torch.Tensor, roles: Roles, near_margin: float, far_margin: float
) -> torch.Tensor:
    """The quadruplet loss of latent means (batch, latent), over all that their roles allow.

    Each hinge needs only one negative, so it is averaged over its own triplets.
    """
    distances = (latents[:, None] - latents).square().sum(dim=-1)
    anchors, positives = np.nonzero(roles.positive)
    gaps = distances[anchors, positives, None] - distances[anchors]  # (pairs, batch)
    loss = latents.new_zeros(())
    for negatives, margin in (roles.near, near_margin), (roles.far, far_margin):
        allowed = torch.from_numpy(negatives[anchors]).to(latents.device)
        loss = loss + ((gaps + margin).relu() * allowed).sum() / allowed.sum().clamp(min=1)
    return loss
