"""A decision tree, drawn as nested questions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from protox_lib.baselines.viper.features import ram_features
from protox_lib.baselines.viper.tree import LEAF, TreePolicy
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.html import Html, render

MOST_LEAVES = 64  # that a page can hold


@dataclass(frozen=True)
class Node:
    """A question with its two answers, or a leaf with none.

    Attributes:
        reach: The share of the drawn training states that come here.
        purity: The share of those whose label is ``action``.
        value: The traced state's answer, if it comes here.
    """

    feature: str
    limit: int
    action: int
    reach: float
    purity: float
    traced: bool
    value: int | None
    answers: tuple["Node", ...]


def draw_tree(
    tree: TreePolicy, action_names: Sequence[str], state: np.ndarray | None = None
) -> Html:
    """The whole tree, as nested questions. The path of a ``RamView`` ``state`` is marked."""
    if tree.leaves > MOST_LEAVES:
        raise ProtoxError(
            f"A tree of {tree.leaves} leaves is too large to draw. "
            f"Grow one with {MOST_LEAVES} or fewer."
        )
    shown = np.zeros((4, 128), np.uint8) if state is None else state
    features = list(ram_features(tree.game, shown[None], extras=tree.extras).items())

    def node(at: int, traced: bool) -> Node:
        counts = tree.counts[at]
        shares = counts.sum() / tree.counts[0].sum(), counts.max() / counts.sum()
        if tree.children[at, 0] == LEAF:
            return Node("", 0, int(counts.argmax()), *shares, traced, None, ())
        name, (value,) = features[tree.features[at]]
        limit, (yes, no) = int(np.floor(tree.limits[at])), tree.children[at]  # features are whole
        answers = node(yes, traced and value <= limit), node(no, traced and value > limit)
        return Node(name, limit, 0, *shares, traced, int(value) if traced else None, answers)

    return render("tree", root=node(0, state is not None), names=action_names)
