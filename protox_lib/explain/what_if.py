"""Questions to put to one decision: why not another action, and what if something were gone?"""

import copy
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from protox_lib.explain.evidence import Explanation, Term
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.importance import Fill, filler_for
from protox_lib.runtime.errors import ProtoxError


@dataclass(frozen=True)
class Contrast:
    """Why one action rather than a rival.

    Attributes:
        terms: One for every prototype, from most in favour of ``action`` to most against it.
            A term's weight is the prototype's weight for ``action`` less that for ``rival``.
    """

    action: int
    rival: int
    terms: list[Term]

    @property
    def lead(self) -> float:
        """The sum of the terms, which is the logit of ``action`` less that of ``rival``."""
        return math.fsum(term.evidence for term in self.terms)


def contrast(explanation: Explanation, rival: int | str) -> Contrast:
    """Share the explained action's lead over ``rival``, named or numbered, among the prototypes."""
    if isinstance(rival, str):
        if rival not in (names := explanation.action_names):
            raise ProtoxError(f"There is no action {rival!r}. Give one of {names}, or its number.")
        rival = names.index(rival)
    _check_number("action", rival, len(explanation.weights))
    weights = explanation.weights_in_force
    gaps = weights[explanation.action] - weights[rival]
    terms = [Term(k, float(s), float(gaps[k])) for k, s in enumerate(explanation.similarities)]
    return Contrast(explanation.action, rival, sorted(terms, key=lambda term: -term.evidence))


def without(explanation: Explanation, prototypes: Iterable[int]) -> Explanation:
    """The same action's evidence if some prototypes had no vote. Nothing is trained again.

    Another action may now have more: the new choice is ``logits.argmax()``. In a vote, the next
    nearest precedent takes the place of one that is removed.
    """
    head, numbers = copy.deepcopy(explanation.head), list(prototypes)
    for prototype in numbers:
        _check_number("prototype", prototype, len(explanation.similarities))
    head.remove(numbers)
    return replace(explanation, head=head)


def fewest_removals(explanation: Explanation) -> list[int] | None:
    """A smallest set of prototypes without which some rival beats the explained action.

    None if no set will do, because no prototype prefers any rival.
    """
    return explanation.head.fewest_removals(explanation.similarities, explanation.action)


def box(size: int, rows: tuple[int, int], columns: tuple[int, int]) -> np.ndarray:
    """A mask, bool (size, size), from the first row and column up to but without the second."""
    places = np.arange(size)
    down, across = ((low <= places) & (places < high) for low, high in (rows, columns))
    return down[:, None] & across


def hide(
    explainer: PrototypePolicy, state: np.ndarray, mask: np.ndarray, fill: Fill = "background"
) -> np.ndarray:
    """A copy of a state with the pixels of ``mask``, bool (size, size), filled in every frame."""
    shape = explainer.view.state_shape
    if np.shape(state) != shape or np.shape(mask) != shape[1:]:
        raise ProtoxError(
            f"Got a state of shape {np.shape(state)} and a mask of shape {np.shape(mask)}. "
            f"Give one state, {shape}, and a mask of its rows and columns, {shape[1:]}."
        )
    return np.where(mask, filler_for(explainer, fill).round().astype(np.uint8), state)


def _check_number(kind: str, number: int, count: int) -> None:
    if not isinstance(number, int | np.integer) or not 0 <= number < count:
        raise ProtoxError(f"There is no {kind} {number!r}. Give its number, 0 to {count - 1}.")
