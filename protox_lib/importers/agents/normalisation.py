"""Stable-Baselines3's ``VecNormalize``, whose statistics are saved apart from the model."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from protox_lib.runtime.errors import USER_ERRORS, ProtoxError

FILE_NAME = "vecnormalize.pkl"
MANY = 100  # of so many normalised numbers, some are negative


def was_normalised(last: Any, raw: Any, low: Any, high: Any, *, on_policy: bool) -> bool:
    """Whether a model learned from normalised observations, by the two that it remembers.

    Args:
        last: Its ``_last_obs``, as its network saw it. Loading a model with an environment
            sets that to None.
        raw: Its ``_last_original_obs``, from before any normalising. An off-policy model always
            keeps one. An on-policy model does so only under VecNormalize, but also if that
            normalised nothing but the rewards.
        low, high: The bounds of the environment's observations.
    """
    if raw is None:
        return False
    if last is None:
        return on_policy
    if last.dtype.kind != "f":
        return False
    last_fits, raw_fits = (((low <= each) & (each <= high)).all() for each in (last, raw))
    if last.dtype != raw.dtype or (raw_fits and not last_fits):
        return True
    return on_policy and not (last.size >= MANY and last.min() >= 0)


def attached_normaliser(model: Any) -> Any:
    """The VecNormalize through which a loaded model must see its observations, or None."""
    if not hasattr(model, "get_vec_normalize_env"):
        return None
    normaliser, space = model.get_vec_normalize_env(), model.observation_space
    if normaliser is not None and not normaliser.norm_obs:
        return None
    if normaliser is not None and normaliser.observation_space.shape != space.shape:
        raise ProtoxError(
            "The model's observations were stacked or reshaped after VecNormalize. Give a "
            "function that does both, in that order, and then calls model.predict."
        )
    # A wrapper that was made afresh, and not loaded, has seen nothing.
    is_empty = normaliser is None or getattr(normaliser.obs_rms, "count", 1) < 1
    last, raw = model._last_obs, model._last_original_obs
    if is_empty and _part_was_normalised(last, raw, space, not hasattr(model, "replay_buffer")):
        raise ProtoxError(
            "The model was trained under VecNormalize, and comes without its statistics. Load "
            f'them with it: {type(model).__name__}.load(path, env=VecNormalize.load("{FILE_NAME}", '
            "venv)). If only the rewards were normalised, pass env=VecNormalize(venv, "
            "norm_obs=False)."
        )
    return normaliser


def _part_was_normalised(last: Any, raw: Any, space: Any, on_policy: bool) -> bool:
    if isinstance(raw, dict):
        parts = ((last and last[key], raw[key], space[key]) for key in raw)
        return any(_part_was_normalised(*part, on_policy) for part in parts)
    # Only a Box can be normalised, and a picture's Box then stops being one of bytes.
    if not hasattr(space, "low") or (space.dtype == np.uint8 and len(space.shape) == 3):
        return False
    return was_normalised(last, raw, space.low, space.high, on_policy=on_policy)


def statistics_file(path: Path) -> Path | None:
    """The statistics of a zip: where the RL Zoo keeps them (ENV_1/ENV/), or beside it."""
    folder = path.resolve().parent
    places = (folder / path.stem, folder / folder.name.rpartition("_")[0], folder)
    return next((place / FILE_NAME for place in places if (place / FILE_NAME).is_file()), None)


def saved_normaliser(path: Path, shape: tuple[int, ...], *, trusted: bool) -> list[nn.Module]:
    """The layer, if any, that goes before the network of a zip trained under VecNormalize."""
    file = statistics_file(path)
    if file is None or not trusted:
        raise ProtoxError(
            f"{path} was trained under VecNormalize, and needs its statistics. "
            + (f"They are in {file}" if file else f"Save them as {FILE_NAME} beside the zip")
            + ". That is a pickle, which can run any code: if you trust whoever made it, pass "
            "--trust-pickle."
        )
    try:
        with file.open("rb") as stream:
            saved = _ArraysOnly(stream).load()
        if saved.norm_obs and saved.obs_rms.mean.shape != shape:
            raise ValueError(f"they have shape {saved.obs_rms.mean.shape}, not {shape}")
        return [Normalise(saved)] if saved.norm_obs else []
    except USER_ERRORS as error:
        raise ProtoxError(
            f"The statistics in {file} do not suit {path} ({error}). Give those that its "
            "training saved, or play it in a function of your own and give module:function."
        ) from error


class Normalise(nn.Module):
    """What VecNormalize does to a batch of observations."""

    def __init__(self, saved: Any) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(saved.obs_rms.mean))
        self.spread = nn.Buffer(torch.tensor(saved.obs_rms.var + saved.epsilon).sqrt())
        self.limit = float(saved.clip_obs)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return ((observations - self.mean) / self.spread).clamp(-self.limit, self.limit).float()


class _Attributes:
    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, state: object) -> None:
        vars(self).update(state if isinstance(state, dict) else {})


class _ArraysOnly(pickle.Unpickler):
    """Other objects become bare attributes: the Zoo's files name classes of the old ``gym``."""

    def find_class(self, module: str, name: str) -> Any:
        is_array = module.partition(".")[0] == "numpy" and "random" not in module
        return super().find_class(module, name) if is_array else _Attributes
