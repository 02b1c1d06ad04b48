"""A large matrix product, by the quicker of PyTorch's two CPU libraries."""

import torch
from torch.nn import functional

WIDE_CPU = torch.backends.cpu.get_cpu_capability() == "AVX512"
FEWEST_ROWS = 64  # with fewer, repacking the matrix costs more than it saves


def linear(rows: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
    """``rows @ matrix.T``, (n, k) and (m, k) to (n, m).

    On an AMD processor with AVX-512, a matrix product runs at half the rate of a convolution. A
    1×1 convolution of a picture whose pixels are the rows is the same sum.
    """
    if not (WIDE_CPU and rows.is_cpu and rows.ndim == 2 and len(rows) >= FEWEST_ROWS):
        return rows @ matrix.T
    picture = rows.contiguous()[None, None].permute(0, 3, 1, 2)
    return functional.conv2d(picture, matrix[:, :, None, None])[0, :, 0].T.contiguous()
