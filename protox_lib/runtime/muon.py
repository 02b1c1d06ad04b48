"""Muon (Jordan et al., 2024): momentum, with a step that is equally long in every direction.

The small encoder learns more from a pass over its data this way than with Adam. PyTorch's own
Muon takes no convolutions, and is missing from the older versions that we support.
"""

import torch
from torch import nn

from protox_lib.runtime.devices import mixed_precision
from protox_lib.runtime.training import adam

MOMENTUM = 0.9


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The matrix with its singular values pushed towards 1, by five Newton-Schulz steps."""
    matrix = matrix / (matrix.norm() + 1e-7)
    with mixed_precision(matrix.device, cpu_too=True):
        for _ in range(5):
            gram = matrix @ matrix.T
            factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            matrix = torch.addmm(matrix, factor, matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.Optimizer):
    """For matrices and kernels. A kernel counts as a matrix with a row for each output."""

    def __init__(self, parameters: list[nn.Parameter], rate: float, decay: float) -> None:
        super().__init__(parameters, {"lr": rate, "peak": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            direction = orthogonalised(weights.grad.lerp(momentum, MOMENTUM).flatten(1))
            weights.mul_(1 - group["lr"] * group["decay"])
            weights.sub_(direction.reshape(weights.shape), alpha=group["lr"])


def adam_and_muon(
    network: nn.Module, encoder: nn.Module, adam_rate: float, muon_rate: float, decay: float
) -> dict[str, torch.optim.Optimizer]:
    """Muon for the matrices of a network's ``encoder``, and Adam for all its other weights."""
    matrices = [each for each in encoder.parameters() if each.ndim > 1]
    rest = [each for each in network.parameters() if all(each is not m for m in matrices)]
    return {"adam": adam((rest, adam_rate)), "muon": Muon(matrices, muon_rate, decay)}
