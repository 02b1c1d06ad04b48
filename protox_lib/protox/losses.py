"""The four terms that shape ProtoX's space, beside the cross-entropy."""

from typing import Any

import torch

from protox_lib.runtime.products import linear


def shaping_terms(
    distances: torch.Tensor, own: torch.Tensor, weights: torch.Tensor
) -> dict[str, torch.Tensor]:
    """Sep, Clst and Rep.

    Args:
        distances: From each state in the batch to each prototype, (batch, prototypes).
        own: Whether the prototype belongs to the state's action, (batch, prototypes).
        weights: How much each state counts, (batch,).
    """
    nearest_own = distances.masked_fill(~own, torch.inf).min(dim=1).values
    nearest_other = distances.masked_fill(own, torch.inf).min(dim=1).values
    return {
        "separation": -(weights * nearest_other).mean(),
        "cluster": (weights * nearest_own).mean(),
        "representation": distances.min(dim=0).values.sum(),
    }


class Gram(torch.autograd.Function):
    """AᵀA. Autograd would take two matrix products for its gradient, where one will do."""

    @staticmethod
    def forward(context: Any, matrix: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(matrix)
        return linear(matrix.T, matrix.T)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> torch.Tensor:
        return linear(context.saved_tensors[0], gradients[0] + gradients[0].T)


def isometry_penalty(isometry: torch.Tensor) -> torch.Tensor:
    """Iso: zero exactly when A keeps every distance as it was."""
    identity = torch.eye(len(isometry), device=isometry.device)
    return (Gram.apply(isometry) - identity).square().sum()  # Gram is AᵀA
