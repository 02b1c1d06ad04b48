"""Reading PyTorch files without running anything in them."""

import io
import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch

from protox_lib.runtime.errors import ProtoxError

MAX_BYTES = 1_000_000_000  # the usual Atari network takes 7 MB
Weights = dict[str, torch.Tensor]

ACCEPTED = (
    "Give a Stable-Baselines3 zip, a CleanRL Atari state dict or a published Mario file. For any "
    "other agent, write a function that plays it, and give module:function."
)


def unreadable(path: Path, why: object) -> ProtoxError:
    """The error for a file that is not a whole agent."""
    return ProtoxError(
        f"{path} is cut short, damaged or not an agent ({why}). If it was copied or downloaded, "
        f"fetch it again. {ACCEPTED}"
    )


def check_size(path: Path, size: int) -> None:
    """Refuse what is too large, before it is read."""
    if size > MAX_BYTES:
        raise ProtoxError(
            f"{path} holds {size / 1e9:.1f} GB, and the limit for an agent is "
            f"{MAX_BYTES / 1e9:g} GB. Save the policy's weights alone, or load it in a function "
            "of your own and give module:function."
        )


def read_weights(content: bytes, path: Path) -> Weights:
    """The state dict in a PyTorch file, as float32. ``path`` is for messages."""
    if content.startswith(b"version https://git-lfs"):
        raise unreadable(path, "it is a Git LFS pointer: run 'git lfs pull'")
    # Flax writes MessagePack, in which a small map starts with one of these bytes.
    if b"\x81" <= content[:1] <= b"\x8f" and b"params" in content and b"kernel" in content:
        raise ProtoxError(
            f"{path} holds Flax weights, as CleanRL's JAX scripts save them, and only PyTorch's "
            "can be read. Load it with Flax in a function of your own, and give module:function."
        )
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            check_size(path, sum(member.file_size for member in members))
        with warnings.catch_warnings(action="ignore"):  # about pickle protocols, in foreign files
            saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except ProtoxError:
        raise
    except Exception as error:  # PyTorch raises a dozen kinds, depending on where the file breaks
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise ProtoxError(
                f"{path} holds Python objects, not just weights, and opening it would run their "
                "code. Save it with torch.save(model.state_dict(), path), or load it in a "
                "function of your own and give module:function."
            ) from error
        raise unreadable(path, "PyTorch cannot read it") from error
    weights = _state_dict(saved)
    if not weights:
        raise unreadable(path, "it holds no state dict")
    check_size(path, sum(4 * tensor.numel() for tensor in weights.values()))
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ProtoxError(
            f"Some weights in {path} are NaN or infinite, so its training diverged. "
            "Use an earlier checkpoint."
        )
    # torch.compile and DataParallel put their own names in front.
    return {
        name.removeprefix("_orig_mod.").removeprefix("module."): tensor.float()
        for name, tensor in weights.items()
    }


def _state_dict(saved: Any) -> Weights:
    """The saved state dict, which may sit beside other things, such as an optimiser's state."""
    if not isinstance(saved, dict):
        return {}
    for key in ("model_weights", "model_state_dict", "state_dict", "model"):
        if isinstance(saved.get(key), dict):
            saved = saved[key]
            break
    return {str(name): value for name, value in saved.items() if isinstance(value, torch.Tensor)}
