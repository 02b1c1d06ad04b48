"""The checks of the explanations, drawn against chance."""

from collections.abc import Iterable, Mapping

import plotly.graph_objects as go

from protox_lib.evaluation.results import TITLES, Row
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.charts import LEGEND_ABOVE, error_bars, plain, styled
from protox_lib.viz.colours import INK, SHAPES

SERIES_COLOURS = (INK, "#B5651D", "#4F7F7F", "#444444")


def share_dots(
    rows: Iterable[Row],
    series: Mapping[str, tuple[str, str]],
    title: str,
    *,
    chance: float | None = None,
) -> go.Figure:
    """Shares with their 95% intervals, in one band for each game and method.

    Args:
        rows: Results.
        series: The (variant, metric) behind each label. A label in brackets is a control for the
            series before it, and is drawn hollow in the same colour.
        title: What the shares are of.
        chance: Where to draw a dashed line.
    """
    shown = [row for row in rows if (row.variant, row.metric) in series.values()]
    if not shown:
        raise ProtoxError(
            f"No row has any of {list(series.values())}. Check them against the rows."
        )
    bands = list(dict.fromkeys((row.game, row.method) for row in shown))
    figure, style = go.Figure(), -1
    for place, (label, wanted) in enumerate(series.items()):
        found = [row for row in shown if (row.variant, row.metric) == wanted]
        control = label.startswith("(")
        style = (style + (not control)) % len(SHAPES)
        offset = 0.8 * ((place + 0.5) / len(series) - 0.5)
        figure.add_scatter(
            x=[row.value for row in found],
            y=[bands.index((row.game, row.method)) + offset for row in found],
            name=plain(label),
            mode="markers",
            marker={
                "color": SERIES_COLOURS[style],
                "symbol": SHAPES[style] + "-open" * control,
                "size": 8,
            },
            error_x=error_bars(found),
            customdata=[row.n for row in found],
            hovertemplate="%{x:.0%}, n = %{customdata:,}",
        )
    for band in range(0, len(bands), 2):
        figure.add_hrect(band - 0.5, band + 0.5, fillcolor="#888", opacity=0.08, line_width=0)
    if chance is not None:
        figure.add_vline(chance, line={"dash": "dash", "color": "#777", "width": 1})
    names = [f"{plain(game)}<br>{plain(TITLES.get(m, m))}" for game, m in bands]
    return styled(
        figure,
        150 + len(bands) * max(40, 12 * len(series)),
        xaxis={"title": plain(title), "tickformat": ".0%", "range": [-0.03, 1.03]},
        yaxis={
            "tickvals": list(range(len(bands))),
            "ticktext": names,
            "range": [len(bands) - 0.5, -0.5],
            "showgrid": False,
            "zeroline": False,
        },
        legend=LEGEND_ABOVE,
    )
