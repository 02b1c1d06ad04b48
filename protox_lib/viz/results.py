"""Plotly figures of rows of results."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import mean

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from protox_lib.evaluation.results import CONTROLS, TITLES, Row, select, without_repeats
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.charts import LEGEND_ABOVE, error_bars, metric_axis, named_axis, plain, styled
from protox_lib.viz.colours import COLOURS, GREY, INK, SHAPES
from protox_lib.viz.probing import ENCODER_NAMES
from protox_lib.viz.tables import (
    GAME_NAMES,
    by_method,
    format_value,
    is_share,
    metric_name,
    title_of,
)

SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "cross", "star")


def _with_metric(rows: Iterable[Row], metric: str) -> list[Row]:
    if not (found := select(rows, metric=metric)):
        raise ProtoxError(f"No row has the metric {metric!r}. Check its name against the rows.")
    return found


def _by_variant(rows: list[Row]) -> dict[str, Row]:
    found = {row.variant: row for row in rows}
    if len(found) < len(rows):
        raise ProtoxError(
            f"Two rows give {rows[0].metric} for one variant. Select one study, game and seed."
        )
    return found


def _add_level(figure: go.Figure, label: str, level: float, **panel: int) -> None:
    line, text = {"color": GREY, "dash": "dash"}, {"text": plain(label), "font_size": 12}
    figure.add_hline(level, line=line, annotation=text, annotation_position="top left", **panel)


def metric_bars(rows: Iterable[Row], metric: str) -> go.Figure:
    """One bar for each method, with its 95% interval. Controls are grey."""
    table = by_method(_with_metric(rows, metric), [metric])
    found = [line[metric] for line in table.values()]
    bars = go.Bar(
        x=[row.value for row in found],
        y=[plain(label) for label in table],
        orientation="h",
        marker_color=[GREY if row.method in CONTROLS else INK for row in found],
        error_x=error_bars(found, color="#111", thickness=1.5, width=4),
        text=[format_value(row.value, metric) for row in found],
        insidetextanchor="start",
        customdata=[row.n for row in found],
        hovertemplate="%{text}, n = %{customdata:,}<extra></extra>",
    )
    return styled(
        go.Figure(bars),
        110 + 34 * len(table),
        xaxis=metric_axis(metric) | {"range": [0, 1] if is_share(metric) else None},
        yaxis={"type": "category", "autorange": "reversed"},
    )


def seed_dots(rows: Iterable[Row], metric: str) -> go.Figure:
    """A line for each variant, with a dot and its 95% interval for each seed."""
    rows = _with_metric(rows, metric)
    variants = list(dict.fromkeys(row.variant for row in rows))
    seeds = sorted({row.seeds for row in rows})
    dots = go.Scatter(
        x=[row.value for row in rows],
        y=[
            variants.index(row.variant) + 0.6 * (seeds.index(row.seeds) + 0.5) / len(seeds) - 0.3
            for row in rows
        ],
        mode="markers",
        marker_color=INK,
        error_x=error_bars(rows, color=GREY),
        text=[f"seed {', '.join(map(str, row.seeds))}" for row in rows],
        hovertemplate=("%{x:.1%}" if is_share(metric) else "%{x}") + ", %{text}<extra></extra>",
    )
    return styled(
        go.Figure(dots),
        110 + 40 * len(variants),
        xaxis=metric_axis(metric),
        yaxis=named_axis(variants, autorange="reversed", zeroline=False),
    )


def count_curves(rows: Iterable[Row], metric: str) -> go.Figure:
    """A metric against the number of prototypes, with a curve for each method."""
    rows, figure = list(rows), go.Figure()
    for method, colour, dash in ("protox-compact", INK, "solid"), ("protox", "#777", "dash"):
        counts = _by_variant(select(rows, metric="prototypes", method=method))
        found = select(_with_metric(rows, metric), method=method)
        found.sort(key=lambda row: counts[row.variant].value)
        figure.add_scatter(
            x=[counts[row.variant].value for row in found],
            y=[row.value for row in found],
            error_y=error_bars(found),
            name=TITLES[method],
            line={"color": colour, "dash": dash},
        )
    return styled(
        figure,
        360,
        xaxis={"title": "Prototypes", "type": "log", "tickvals": [1, 3, 10, 30, 100, 300, 1000]},
        yaxis=metric_axis(metric),
        legend=LEGEND_ABOVE,
    )


def budget_curve(rows: Iterable[Row], levels: Mapping[str, float]) -> go.Figure:
    """One game's rows of the study ``budget``, with a named line at each of some ``levels``."""
    rows, figure = list(rows), go.Figure()
    work = {row.variant: row.value for row in _with_metric(rows, "teraflops")}
    scores = _by_variant(_with_metric(rows, "unseen_fidelity"))
    epochs = sorted((name for name in work if name.endswith(" epochs")), key=work.__getitem__)
    resnet = [name for name in work if name == "ResNet-18"]
    traces = (epochs, "circle", "bottom right"), (resnet, "square-open", "top left")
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
        _add_level(figure, label, level)
    ticks = [digit * 10**power for power in range(4) for digit in (1, 2, 5)]
    return styled(
        figure,
        420,
        showlegend=False,
        xaxis={"title": "Pre-training, in teraflops", "type": "log", "tickvals": ticks},
        yaxis=metric_axis("unseen_fidelity"),
    )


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
            _add_level(figure, *marks[metric], row=panel, col=1)
        figure.update_yaxes(tickformat=".0%" if is_share(metric) else "", row=panel)
    if unit == "leaves":
        figure.update_xaxes(type="log", tickvals=sorted({x(row) for row in rows}))
    figure.update_xaxes(title=unit.capitalize(), row=len(metrics))
    return styled(figure, 80 + 170 * len(metrics), showlegend=False)


def probe_against_fidelity(rows: Iterable[Row], metric: str) -> go.Figure:
    """A dot for each objective of one game: a probe of f across, ProtoX's unseen fidelity up."""
    rows, figure = list(rows), go.Figure()
    fidelities = _by_variant(_with_metric(rows, "unseen_fidelity"))
    for number, probe in enumerate(_with_metric(select(rows, method="probe-f"), metric)):
        fidelity = fidelities[probe.variant]
        figure.add_scatter(
            x=[probe.value],
            y=[fidelity.value],
            error_x=error_bars([probe], color=GREY),
            error_y=error_bars([fidelity], color=GREY),
            name=plain(ENCODER_NAMES.get(probe.variant, probe.variant)),
            mode="markers",
            marker={"color": COLOURS[number], "symbol": SHAPES[number % len(SHAPES)], "size": 12},
        )
    return styled(
        figure,
        380,
        xaxis=metric_axis(metric),
        yaxis={"title": "ProtoX's unseen fidelity", "tickformat": ".0%"},
        legend=LEGEND_ABOVE,
    )


def fidelity_against_resemblance(rows: Iterable[Row]) -> go.Figure:
    """A panel for each game, and a mark for each method that shows pictures. Controls are hollow.

    A mark is the mean of the method's seeds, and its whiskers span them.
    """
    rows = without_repeats(rows)
    found: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for row in rows:
        found[title_of(row), row.game, row.metric].append(row.value)
    pictured = [row for row in rows if row.metric == "resemblance"]
    games = list(dict.fromkeys(row.game for row in pictured))
    titles = [plain(GAME_NAMES.get(game, game)) for game in games]
    lines = -(-len(games) // 2)
    figure = make_subplots(
        lines, 2, subplot_titles=titles, vertical_spacing=0.13, x_title="Resemblance"
    )
    methods = {title_of(row): row.method for row in pictured}
    for number, (title, method) in enumerate(methods.items()):
        control = method in CONTROLS
        symbol = SYMBOLS[number % len(SYMBOLS)] + "-open" * control
        for place, game in enumerate(games):
            x, y = (found[title, game, metric] for metric in ("resemblance", "unseen_fidelity"))
            if x and y:
                figure.add_scatter(
                    x=[mean(x)],
                    y=[mean(y)],
                    error_x=_span(x),
                    error_y=_span(y),
                    mode="markers",
                    marker={"symbol": symbol, "size": 11, "color": "#D55E00" if control else INK},
                    name=plain(title),
                    legendgroup=str(number),
                    showlegend=place == 0,
                    row=1 + place // 2,
                    col=1 + place % 2,
                )
    figure.update_xaxes(tickformat=".0%", range=[0.5, 1.02])
    figure.update_yaxes(tickformat=".0%").update_yaxes(title="Unseen fidelity", col=1)
    legend = {"orientation": "h", "y": -0.16, "yanchor": "top", "tracegroupgap": 0}
    return styled(figure, 170 + 250 * lines, legend=legend)


def _span(values: list[float]) -> dict[str, object]:
    above, below = max(values) - mean(values), mean(values) - min(values)
    return {"array": [above], "arrayminus": [below], "thickness": 1.2, "width": 0}
