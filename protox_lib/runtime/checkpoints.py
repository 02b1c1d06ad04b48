"""Training loops that survive being killed."""

import math
import time
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import load_arrays, save_arrays
from protox_lib.runtime.progress import progress


class Stateful(typing.Protocol):
    """A module, an optimiser, or anything else with PyTorch's pair of state methods."""

    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


class Checkpoint:
    """Counts a loop's epochs, keeps its history, and saves its state to ``path`` as it goes.

    A loop resumes exactly if each epoch draws its randomness from ``epoch_generator``.
    With no ``path`` nothing is saved.

    Attributes:
        history: What the loop logged, one dict an epoch.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.history: list[dict[str, float]] = []
        self._label = ""

    def loop(self, epochs: int, label: str, **parts: Stateful) -> Iterator[int]:
        """Yield the epochs still to do, after restoring ``parts`` from any earlier attempt."""
        first, self._label = 0, label
        if self.path and self.path.exists():
            arrays, info = load_arrays(self.path, "checkpoint")
            first, self.history = info["epoch"], info["history"]
            for name, part in parts.items():
                part.load_state_dict(_unpack(info["parts"][name], arrays))
        due = 0.0
        with progress(label, epochs, done=first) as bar:
            for epoch in range(first, epochs):
                yield epoch
                if self.path and (start := time.monotonic()) >= due:
                    arrays = {}
                    states = {name: _pack(p.state_dict(), arrays) for name, p in parts.items()}
                    info = {"epoch": epoch + 1, "history": self.history, "parts": states}
                    save_arrays(self.path, "checkpoint", arrays, info)
                    # Short epochs are not all saved: saving gets a fiftieth of the time at most.
                    due = start + 50 * (time.monotonic() - start)
                bar.set_postfix(self.history[-1] if self.history else None, refresh=False)
                bar.update()

    def log(self, **values: float | torch.Tensor) -> None:
        """Add an epoch's figures to the history. Stops the run if one is not finite."""
        row = {name: float(value) for name, value in values.items()}
        for name, value in row.items():
            if not math.isfinite(value):
                raise ProtoxError(
                    f"In {self._label}, {name} became {value} in epoch {len(self.history) + 1}. "
                    "Lower this stage's learning_rate, by a factor of 10 at first. On a GPU, "
                    "try the CPU too, to rule out mixed precision. Earlier stages are kept."
                )
        self.history.append(row)


def epoch_generator(seed: int, epoch: int) -> np.random.Generator:
    """Seed PyTorch for one epoch, and return a NumPy generator for the same epoch."""
    generator = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(generator.integers(2**31)))
    return generator


def _pack(state: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Turn nested state into JSON, moving its tensors into ``arrays``. No pickle is needed."""
    if isinstance(state, torch.Tensor):
        name = str(len(arrays))
        arrays[name] = state.detach().cpu().numpy()
        # Fused Adam walks through memory, so its moments must come back laid out like the weights.
        return {"tensor": name, "strides": state.stride()}
    if isinstance(state, dict):  # as pairs, because an optimiser's keys are numbers
        return {"pairs": [[key, _pack(value, arrays)] for key, value in state.items()]}
    if isinstance(state, list | tuple):
        return [_pack(value, arrays) for value in state]
    return state


def _unpack(state: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(state, list):
        return [_unpack(value, arrays) for value in state]
    if not isinstance(state, dict):
        return state
    if "tensor" in state:
        tensor = torch.tensor(arrays[state["tensor"]])
        return torch.empty_strided(tensor.shape, state["strides"], dtype=tensor.dtype).copy_(tensor)
    return {key: _unpack(value, arrays) for key, value in state["pairs"]}
