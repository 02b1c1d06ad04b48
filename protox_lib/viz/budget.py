"""Fidelity against the work of pre-training."""

from collections.abc import Iterable, Mapping

import plotly.graph_objects as go

from protox_lib.evaluation.results import Row, select
from protox_lib.viz.charts import error_bars, plain, styled
from protox_lib.viz.colours import GREY, INK


def budget_curve(rows: Iterable[Row], levels: Mapping[str, float]) -> go.Figure:
    """One game's rows of the study ``budget``, with a named line at each of some ``levels``."""
    rows, figure = list(rows), go.Figure()
    work = {row.variant: row.value for row in select(rows, metric="teraflops")}
    scores = {row.variant: row for row in select(rows, metric="unseen_fidelity")}
    epochs = sorted((name for name in work if name.endswith(" epochs")), key=work.__getitem__)
    traces = (epochs, "circle", "bottom right"), (["ResNet-18"], "square-open", "top left")
    for names, symbol, place in traces:
        figure.add_scatter(
            x=[work[name] for name in names],
            y=[scores[name].value for name in names],
            error_y=error_bars([scores[name] for name in names], color=GREY),
            text=names,
            textposition=place,
            mode="lines+markers+text",
            marker={"symbol": symbol, "size": 9},
            line_color=INK,
            cliponaxis=False,
            hovertemplate="%{text}: %{y:.1%}<extra></extra>",
        )
    for label, level in levels.items():
        figure.add_hline(
            level,
            line={"color": GREY, "dash": "dash"},
            annotation={"text": plain(label), "font_size": 12},
            annotation_position="top left",
        )
    ticks = [digit * 10**power for power in range(4) for digit in (1, 2, 5)]
    return styled(
        figure,
        420,
        showlegend=False,
        xaxis={"title": "Pre-training, in teraflops", "type": "log", "tickvals": ticks},
        yaxis={"title": "Unseen fidelity", "tickformat": ".0%"},
    )
