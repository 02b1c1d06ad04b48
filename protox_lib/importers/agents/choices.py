"""From whatever an agent's function returns to scores."""

import reprlib

import numpy as np
import torch

from protox_lib.runtime.errors import ProtoxError

CERTAIN = 100.0  # a lead in logits that sampling from the softmax never overturns


def certain_scores(action: int, actions: int) -> np.ndarray:
    """Logits (actions,) that leave no doubt."""
    return np.where(np.arange(actions) == action, CERTAIN, 0).astype(np.float32)


def is_graded(scores: np.ndarray) -> bool:
    """Whether scores say more than which action was chosen."""
    return not np.isin(scores, (0, CERTAIN)).all()


def as_scores(answer: object, actions: int, *, first: int = 0) -> np.ndarray:
    """Logits (actions,) for one action's number, counted from ``first``, or a score for each."""
    if isinstance(answer, torch.Tensor):
        answer = answer.detach().cpu().float().numpy()
    try:
        values = np.asarray(answer, np.float32).ravel()
    except (TypeError, ValueError):
        values = np.zeros(0, np.float32)
    # A tuple is refused: (action, value) would pass for two scores.
    if not isinstance(answer, tuple) and not np.isnan(values).any():
        if len(values) == 1 and float(values[0]) in range(first, first + actions):
            return certain_scores(int(values[0]) - first, actions)
        if len(values) == actions > 1:
            return values
    shown = f"{len(values)} values, " * (len(values) > 1) + reprlib.repr(answer)
    raise ProtoxError(
        f"The agent returned {shown}, but the game has {actions} actions. Return one whole number "
        f"from {first} to {first + actions - 1}, or a list or array of {actions} scores, none NaN."
    )
