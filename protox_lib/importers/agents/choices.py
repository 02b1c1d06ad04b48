"""From whatever an agent's function returns to scores."""

import reprlib
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from protox_lib.runtime.errors import ProtoxError

CERTAIN = 100.0  # a lead in logits that sampling from the softmax never overturns


def certain_scores(action: int, actions: int) -> np.ndarray:
    """Logits (actions,) that leave no doubt."""
    return np.where(np.arange(actions) == action, CERTAIN, 0).astype(np.float32)


def is_graded(scores: np.ndarray) -> bool:
    """Whether scores say more than which action was chosen."""
    return not np.isin(scores, (0, CERTAIN)).all()


def button_table(buttons: int) -> np.ndarray:
    """Which buttons each action presses, (2 ** buttons, buttons): the bits of its number."""
    return np.arange(2**buttons)[:, None] >> np.arange(buttons) & 1


def as_scores(answer: object, space: Any) -> np.ndarray:
    """Logits (actions,) for an action of a Discrete or MultiBinary space, or a score for each.

    For a Box, the outputs are the numbers themselves.
    """
    if isinstance(answer, torch.Tensor):
        answer = answer.detach().cpu().float().numpy()
    try:
        values = np.array(answer, np.float32).ravel()  # a copy: the agent may reuse its buffer
    except (TypeError, ValueError):
        values = np.zeros(0, np.float32)
    if isinstance(space, spaces.Box):
        if values.size == space.low.size and np.isfinite(values).all():
            return values
        raise ProtoxError(
            f"The agent returned {reprlib.repr(answer)}. Return a finite number for each of the "
            f"{space.low.size} controls."
        )
    if isinstance(space, spaces.MultiBinary):
        buttons = int(np.prod(space.shape))
        actions, wanted = 2**buttons, f"a 0 or 1 for each of the {buttons} buttons"
        if len(values) == buttons and np.isin(values, (0, 1)).all():
            return certain_scores(int(values @ 2 ** np.arange(buttons)), actions)
    else:
        actions, first = int(space.n), int(space.start)
        wanted = f"one whole number from {first} to {first + actions - 1}"
        if len(values) == 1 and float(values[0]) in range(first, first + actions):
            return certain_scores(int(values[0]) - first, actions)
    # A tuple is refused: (action, value) would pass for two scores.
    if len(values) == actions > 1 and not isinstance(answer, tuple) and not np.isnan(values).any():
        return values
    shown = f"{len(values)} values, " * (len(values) > 1) + reprlib.repr(answer)
    raise ProtoxError(
        f"The agent returned {shown}, but the game has {actions} actions. Return {wanted}, or a "
        f"list or array of {actions} scores, none NaN."
    )


def without_forbidden(scores: np.ndarray, mask: Any) -> np.ndarray:
    """Logits (actions,) in which the actions that ``mask`` forbids are far behind, but finite."""
    allowed = np.asarray(mask, bool).reshape(scores.shape)
    if not allowed.any():
        raise ValueError(f"the mask {reprlib.repr(mask)} allows none of {len(scores)} actions")
    return np.where(allowed, scores, scores[allowed].max() - CERTAIN)
