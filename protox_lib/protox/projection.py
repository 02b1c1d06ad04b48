"""Making every prototype a real moment, and joining those that became the same one."""

import torch

from protox_lib.demos.demonstrations import CHUNK
from protox_lib.protox.head import distances_between
from protox_lib.protox.model import PrototypeHead


@torch.no_grad()
def project(head: PrototypeHead, features: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
    """Move each prototype onto the nearest example of its own action, and say which that is.

    ``features`` is (examples, features) and ``actions`` (examples,). Returns (prototypes,).
    """
    nearest = torch.zeros_like(head.prototype_actions)
    for action in actions.unique():
        own, examples = head.prototype_actions == action, (actions == action).nonzero().ravel()
        distances = [
            distances_between(head.embed(features[some]), head.prototypes[own])
            for some in examples.split(CHUNK)
        ]
        nearest[own] = examples[torch.cat(distances).argmin(dim=0)]
    head.prototypes.copy_(head.embed(features[nearest]))
    return nearest


@torch.no_grad()
def merge(head: PrototypeHead, examples: torch.Tensor) -> tuple[PrototypeHead, torch.Tensor]:
    """Join prototypes that sit on one example. Their weights add, so no logit changes."""
    kept, group = examples.unique(return_inverse=True)
    members = (group[:, None] == torch.arange(len(kept), device=group.device)).float()
    merged = head.select(members.argmax(dim=0))
    merged.weights.copy_(head.weights @ members)
    return merged, kept
