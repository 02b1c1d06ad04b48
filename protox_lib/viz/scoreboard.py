"""Results across games, seeds and variants."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import plotly.graph_objects as go

from protox_lib.evaluation.results import TITLES, Row, select, without_repeats
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.charts import error_bars, plain, styled
from protox_lib.viz.colours import GREY, INK
from protox_lib.viz.html import Html, render
from protox_lib.viz.tables import format_value, metric_name

GAME_NAMES = {
    "pong": "Pong",
    "seaquest": "Seaquest",
    "mario-1-1": "Mario 1-1",
    "mario-8-3": "Mario 8-3",
}


@dataclass(frozen=True)
class Cell:
    """One figure with each of its seeds, the lowest seed first."""

    rows: list[Row]
    published: float | None

    def mean(self, part: str) -> float | None:
        """The mean over the seeds of the ``value``, or of an end of the interval."""
        values = [getattr(row, part) for row in self.rows]
        return None if None in values else sum(values) / len(values)


def title_of(row: Row) -> str:
    """The row's method, with its variant."""
    variant = f" ({row.variant})" if row.variant else ""
    return TITLES.get(row.method, row.method) + variant


def by_seed(rows: list[Row]) -> list[Row]:
    """The rows of one figure, which must differ in their seeds, the lowest seed first."""
    if len({row.seeds for row in rows}) < len(rows):
        raise ProtoxError(
            f"Two rows give {rows[0].metric} for {rows[0].method} on {rows[0].game} with the same "
            "seed. Select one study, agent and protocol first."
        )
    return sorted(rows, key=lambda row: row.seeds)


def games_table(
    rows: Iterable[Row], metric: str, published: Mapping[str, Mapping[str, float]] | None = None
) -> Html:
    """One metric, methods by games. A cell shows the mean of its seeds, and their range.

    ``published`` holds other people's figures, by method and game.
    """
    rows, order = select(without_repeats(rows), metric=metric), [*TITLES]
    grouped: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(rows, key=lambda r: order.index(r.method) if r.method in order else 0):
        grouped[title_of(row)][row.game].append(row)
    table = {
        label: {
            game: Cell(by_seed(found), (published or {}).get(found[0].method, {}).get(game))
            for game, found in line.items()
        }
        for label, line in grouped.items()
    }
    present = {row.game for row in rows}
    games = [game for game in GAME_NAMES if game in present] + sorted(present - {*GAME_NAMES})
    return render(
        "games_table",
        table=table,
        columns={game: GAME_NAMES.get(game, game) for game in games},
        title=metric_name(metric),
        protocols=sorted({row.protocol for row in rows}),
        presets=sorted({row.preset for row in rows}),
        show=lambda value: format_value(value, metric),
    )


def seed_dots(rows: Iterable[Row], metric: str) -> go.Figure:
    """A line for each variant, with a dot and its 95% interval for each seed."""
    rows = select(rows, metric=metric)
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
        hovertemplate="%{x:.1%}, %{text}<extra></extra>",
    )
    names = {"tickvals": list(range(len(variants))), "ticktext": list(map(plain, variants))}
    return styled(
        go.Figure(dots),
        110 + 40 * len(variants),
        xaxis={"title": plain(metric_name(metric)), "tickformat": ".0%"},
        yaxis={**names, "autorange": "reversed", "zeroline": False},
    )


def count_curves(rows: Iterable[Row], metric: str) -> go.Figure:
    """A metric against the number of prototypes, with a curve for each method."""
    rows, figure = list(rows), go.Figure()
    counts = {(row.method, row.variant): row.value for row in select(rows, metric="prototypes")}
    for method, colour, dash in ("protox-compact", INK, "solid"), ("protox", "#777", "dash"):
        found = select(rows, metric=metric, method=method)
        found.sort(key=lambda row: counts[row.method, row.variant])
        figure.add_scatter(
            x=[counts[method, row.variant] for row in found],
            y=[row.value for row in found],
            error_y=error_bars(found),
            name=TITLES[method],
            line={"color": colour, "dash": dash},
        )
    return styled(
        figure,
        360,
        xaxis={"title": "Prototypes", "type": "log", "tickvals": [1, 3, 10, 30, 100, 300, 1000]},
        yaxis={"title": plain(metric_name(metric)), "tickformat": ".0%"},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )
