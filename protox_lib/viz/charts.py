"""What every plotly figure shares: its look, safe labels, axes and error bars."""

from collections.abc import Collection, Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go

from protox_lib.evaluation.results import Row
from protox_lib.viz.tables import is_share, metric_name

LEGEND_ABOVE = {"orientation": "h", "y": 1, "yanchor": "bottom"}


def plain(text: str) -> str:
    """Plotly reads tags in labels, and maths between dollar signs. This keeps both as text."""
    return escape(text, quote=False).replace("$", "&#36;")


def styled(figure: go.Figure, height: int, **layout: Any) -> go.Figure:
    """The figure in the book's style, ``height`` pixels high, with any further layout."""
    figure.update_layout(
        template="plotly_white",
        height=height,
        margin={"l": 10, "r": 20, "t": 40, "b": 10},
        font={"family": "system-ui, sans-serif", "size": 13},
    )
    return figure.update_layout(**layout)


def metric_axis(metric: str) -> dict[str, Any]:
    """An axis with a metric's name, in percent if that is a share."""
    return {"title": plain(metric_name(metric)), "tickformat": ".0%" if is_share(metric) else None}


def named_axis(names: Sequence[str], **options: Any) -> dict[str, Any]:
    """Names sit at their numbers, so that names such as "1" or equal names keep their place."""
    return {"tickvals": list(range(len(names))), "ticktext": list(map(plain, names)), **options}


def error_bars(rows: Collection[Row], **style: Any) -> dict[str, Any]:
    """The rows' 95% intervals, for ``error_x`` or ``error_y``. By default, thin with no caps."""
    return {
        "array": [None if row.high is None else row.high - row.value for row in rows],
        "arrayminus": [None if row.low is None else row.value - row.low for row in rows],
        "thickness": 1.2,
        "width": 0,
        **style,
    }
