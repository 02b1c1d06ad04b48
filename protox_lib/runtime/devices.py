"""Where the networks run."""

import torch
from torch import nn

from protox_lib.runtime.errors import ProtoxError

CPU = torch.device("cpu")


def choose_device(name: str = "auto") -> torch.device:
    """``"auto"`` takes CUDA, or else the CPU. Anything else is a PyTorch device's name."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    found = [kind for kind in present if present[kind]]
    if name == "auto":
        return torch.device("cuda" if present["cuda"] else "cpu")
    kind, colon, index = name.partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else 1
    if kind not in found or (colon and not (index.isdigit() and int(index) < count)):
        raise ProtoxError(
            f"There is no device {name!r} here. Choose 'auto' or one of: {', '.join(found)}."
        )
    return torch.device(name)


def device_of(module: nn.Module) -> torch.device:
    """The device that holds a module's parameters."""
    return next(module.parameters()).device


def has_bfloat16(device: torch.device) -> bool:
    """Whether it is a CUDA card with bfloat16 of its own. A T4 only emulates it, slowly."""
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def mixed_precision(device: torch.device, *, cpu_too: bool = False) -> torch.autocast:
    """Train in bfloat16 where that is quicker. With float32's range, it needs no scaler.

    On a CPU that has it, the small encoder gains a third, and a ResNet next to nothing.
    """
    # PyTorch has no public way to ask a CPU, so a version without this one trains in float32.
    cpu_has_it = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    enabled = has_bfloat16(device) or (cpu_too and device.type == "cpu" and cpu_has_it())
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled=enabled)
