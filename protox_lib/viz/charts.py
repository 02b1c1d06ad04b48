"""What every plotly figure shares: its look, safe labels and error bars."""

from collections.abc import Collection
from html import escape
from typing import Any

import plotly.graph_objects as go

from protox_lib.evaluation.results import Row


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


def error_bars(rows: Collection[Row], **style: Any) -> dict[str, Any]:
    """The rows' 95% intervals, for ``error_x`` or ``error_y``. By default, thin with no caps."""
    return {
        "array": [None if row.high is None else row.high - row.value for row in rows],
        "arrayminus": [None if row.low is None else row.value - row.low for row in rows],
        "thickness": 1.2,
        "width": 0,
        **style,
    }
