"""A decision tree, and the curves of VIPER and GAIfO."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from protox_lib.baselines.viper.features import ram_features
from protox_lib.baselines.viper.tree import LEAF, TreePolicy
from protox_lib.evaluation.results import Row, select
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.charts import error_bars, plain, styled
from protox_lib.viz.colours import GREY, INK
from protox_lib.viz.html import Html, render
from protox_lib.viz.tables import is_share, metric_name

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


def variant_curves(
    rows: Iterable[Row],
    unit: str,
    metrics: Sequence[str],
    *,
    marks: Mapping[str, tuple[str, float]] | None = None,
) -> go.Figure:
    """A panel for each metric, against the number in variants such as ``"16 leaves"``.

    Args:
        unit: ``"leaves"`` or ``"steps"``. Each seed has a line of its own.
        marks: A named level to compare with, for any of the metrics.
    """
    rows = [row for row in rows if row.variant.endswith(f" {unit}")]
    titles = [plain(metric_name(metric)) for metric in metrics]
    figure = make_subplots(
        len(metrics), 1, shared_xaxes=True, subplot_titles=titles, vertical_spacing=0.1
    )

    def x(row: Row) -> int:
        return int(row.variant.split()[0])

    for panel, metric in enumerate(metrics, start=1):
        if not (found := sorted(select(rows, metric=metric), key=x)):
            raise ProtoxError(f"No row gives {metric} by {unit}. Select the study 'imitators'.")
        for game, seeds in sorted({(row.game, row.seeds) for row in found}):
            line = select(found, game=game, seeds=seeds)
            curve = go.Scatter(
                x=[x(row) for row in line],
                y=[row.value for row in line],
                error_y=error_bars(line),
                mode="lines+markers",
                line_color=INK,
                name=f"seed {seeds[0]}",
            )
            figure.add_trace(curve, panel, 1)
        if marks and metric in marks:
            label, level = marks[metric]
            figure.add_hline(
                level,
                row=panel,
                col=1,
                line={"color": GREY, "dash": "dash"},
                annotation={"text": plain(label), "font_size": 12},
                annotation_position="top left",
            )
        figure.update_yaxes(tickformat=".0%" if is_share(metric) else "", row=panel)
    if unit == "leaves":
        figure.update_xaxes(type="log", tickvals=sorted({x(row) for row in rows}))
    figure.update_xaxes(title=unit.capitalize(), row=len(metrics))
    return styled(figure, 80 + 170 * len(metrics), showlegend=False)
