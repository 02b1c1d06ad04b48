"""Which states the explainer finds alike, before and after the isometry layer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from protox_lib.demos.demonstrations import CHUNK, Demonstrations, States
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.runtime.errors import ProtoxError


def distinct_steps(explainer: PrototypePolicy, demos: Demonstrations) -> np.ndarray:
    """The first step of each different state, in order, once ``demos`` is known to be usable."""
    if not len(demos):
        raise ProtoxError("The demonstrations are empty. Give a set with at least one step.")
    if demos.view.state_shape != explainer.view.state_shape:
        raise ProtoxError(
            f"These demonstrations have states of shape {demos.view.state_shape}, but the "
            f"explainer takes {explainer.view.state_shape}. Load them with the explainer's view."
        )
    return np.sort(np.unique(demos.state_keys, return_index=True)[1])


@torch.no_grad()
def both_spaces(explainer: PrototypePolicy, states: np.ndarray | States) -> dict[str, torch.Tensor]:
    """The states under "f" and under "Af", each (states, features)."""
    features = explainer.features(states)
    return {"f": features.cpu(), "Af": explainer.model.head.embed(features).cpu()}


@torch.no_grad()
def most_similar(
    explainer: PrototypePolicy,
    state: np.ndarray,
    demos: Demonstrations,
    *,
    space: Literal["f", "Af"] = "Af",
    count: int = 10,
) -> tuple[np.ndarray, np.ndarray]:
    """The steps of ``demos`` that are most like a state, and their similarities, highest first.

    A repeated state counts once, at its first step. If ``state`` is itself in ``demos`` it comes
    first. Both arrays are (count,), or shorter if there are too few different states.

    Args:
        explainer: A trained ProtoX.
        state: Anything that ``explainer.explain`` takes.
        demos: Where to search.
        space: Compare the encoder's features, "f", or those after the isometry layer, "Af".
        count: How many steps to return.
    """
    if space not in ("f", "Af"):
        raise ProtoxError(f"There is no space {space!r}. Choose 'f' or 'Af'.")
    if not isinstance(count, int | np.integer) or count < 1:
        raise ProtoxError(f"The count is {count!r}. Ask for a whole number of states, at least 1.")
    head, steps = explainer.model.head, distinct_steps(explainer, demos)
    query = explainer.features(explainer.explain(state).state[None])
    parts = []
    for at in range(0, len(steps), CHUNK):
        gaps = explainer.features(demos.states[steps[at : at + CHUNK]]) - query
        parts.append((head.embed(gaps) if space == "Af" else gaps).norm(dim=1).cpu())
    distances = torch.cat(parts).double().numpy()
    nearest = np.argsort(distances, kind="stable")[:count]
    return steps[nearest], head.similarity_of(distances[nearest])


@dataclass(frozen=True, eq=False)
class IsometryChange:
    """How far training moved A from the identity.

    Attributes:
        relative_distance: ‖A − I‖ / ‖I‖ in the Frobenius norm. A rotation counts too.
        singular_values: Largest first, (features,). A multiplies every distance by a factor between
            the last and the first, so a true isometry has only ones.
    """

    relative_distance: float
    singular_values: np.ndarray


def isometry_change(explainer: PrototypePolicy) -> IsometryChange:
    """Measure the isometry layer against the identity that it started as."""
    head = explainer.model.head
    unit_vectors = torch.eye(head.prototypes.shape[1], device=head.prototypes.device)
    matrix = head.embed(unit_vectors).T.detach().cpu().double()
    identity = torch.eye(len(matrix), dtype=matrix.dtype)
    distance = float((matrix - identity).norm() / identity.norm())
    return IsometryChange(distance, torch.linalg.svdvals(matrix).numpy())
