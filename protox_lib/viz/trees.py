"""A decision tree, drawn as nested questions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from protox_lib.baselines.viper.features import ram_features
from protox_lib.baselines.viper.tree import LEAF, TreePolicy
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.html import Html, render

MOST_LEAVES = 64  # that a page can hold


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

    def node(at: int, traced: bool) -> dict[str, Any]:
        """A question with its two answers, or a leaf with its shares of the training states."""
        if tree.children[at, 0] == LEAF:
            counts = tree.counts[at]
            reach, purity = counts.sum() / tree.counts[0].sum(), counts.max() / counts.sum()
            leaf = {"action": int(counts.argmax()), "reach": reach, "purity": purity}
            return {"traced": traced, "answers": (), **leaf}
        name, (value,) = features[tree.features[at]]
        limit, (yes, no) = int(np.floor(tree.limits[at])), tree.children[at]  # features are whole
        answers = node(yes, traced and value <= limit), node(no, traced and value > limit)
        question = {"feature": name, "limit": limit, "value": int(value)}
        return {"traced": traced, "answers": answers, **question}

    return render("tree", root=node(0, state is not None), names=action_names)
