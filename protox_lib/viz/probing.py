"""Labels drawn on frames, and the tables and figures of the probing studies."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.evaluation.published import PUBLISHED_PROBING
from protox_lib.evaluation.results import Row, select
from protox_lib.probing.labels import positions
from protox_lib.probing.play import setting_of
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.charts import error_bars, plain, styled
from protox_lib.viz.colours import COLOURS, GREY, INK, SHAPES
from protox_lib.viz.html import Html, percent, render
from protox_lib.viz.scoreboard import GAME_NAMES, Cell, by_seed
from protox_lib.viz.tables import is_share, metric_name

ENCODER_NAMES = {
    "random-cnn": "Random CNN",
    "untrained": "Untrained",
    "siamese-vae": "Siamese VAE",
    "vae": "VAE",
    "inverse": "Inverse model",
    "tuple": "Tuple verification",
    "tdc": "TDC",
    "three-heads": "Three heads",
    "matching": "Matching",
    "multi-head": "Four heads",
    "multi-head-colour": "Four heads, recoloured",
    "supervised": "Supervised ceiling",
    "majority": "Majority class",
    "shuffled": "Shuffled labels",
}
PLACE_NAMES = GAME_NAMES | {
    "flappy-bird": "Flappy Bird",
    "flappy-bird-night": "Night",
    "mario-2-1": "Mario 2-1",
    "sonic-act-1": "Sonic, act 1",
    "sonic-act-2": "Sonic, act 2",
}
LINE = {"x": (0, 0, 0), "y": (255, 0, 255)}  # black and magenta, which none of the games uses much


def with_labels(demos: Demonstrations, step: int) -> np.ndarray:
    """A step's picture, with a dashed line through each position that is probed for."""
    picture = demos.picture(step).copy()
    thick = max(1, len(picture) // 200)
    for variable in setting_of(demos.name).variables:
        if not np.isnan(share := positions(demos.subset(np.array([step])), variable)[0]):
            lines = picture if variable.endswith("y") else picture.swapaxes(0, 1)
            at, dashes = int(share * len(lines)), np.arange(lines.shape[1]) // (3 * thick) % 2 == 0
            lines[at : at + thick, dashes] = LINE[variable[-1]]
    return picture


def probe_table(rows: Iterable[Row], metrics: Sequence[str], places: Sequence[str]) -> Html:
    """Encoders by place and variable, with the paper's figures where it has any.

    Args:
        rows: Rows of the study ``probing``.
        metrics: Such as ``"probe_accuracy"``, each of which gets a column for every variable.
        places: Games, or the places that encoders were moved to.
    """
    rows, columns = list(rows), {}
    table: dict[str, dict[tuple[str, str], Cell]] = {name: {} for name in ENCODER_NAMES}
    for place in places:
        here = [row for row in rows if (row.variant or row.game) == place]
        for variable in setting_of(place).variables:
            for metric in metrics:
                column = place, f"{metric}/{variable}"
                kind = f", {metric_name(metric).split()[-1]}" if len(metrics) > 1 else ""
                columns[column] = f"{PLACE_NAMES[place]}: {variable.replace('_', ' ')}{kind}"
                for method, line in table.items():
                    found = by_seed(select(here, method=method, metric=column[1]))
                    published = PUBLISHED_PROBING.get(column, {}).get(method)
                    if found or published is not None:
                        line[column] = Cell(found, published)
    share = is_share(metrics[0])
    return _table(table, columns, metric_name(metrics[0]) if share else "Spearman's ρ", rows, share)


def objectives_table(
    rows: Iterable[Row], columns: Mapping[str, tuple[str, str]], title: str
) -> Html:
    """One game's rows of the study ``objectives``. A column is ``heading: (method, metric)``."""
    rows = list(rows)
    table = {
        objective: {
            heading: Cell(by_seed(found), None)
            for heading, (method, metric) in columns.items()
            if (found := select(rows, variant=objective, method=method, metric=metric))
        }
        for objective in ENCODER_NAMES
    }
    return _table(table, {heading: heading for heading in columns}, title, rows, True)


def _table(table: Mapping, columns: Mapping, title: str, rows: list[Row], share: bool) -> Html:
    return render(
        "games_table",
        table={ENCODER_NAMES[name]: line for name, line in table.items() if line},
        columns=columns,
        title=title,
        protocols=sorted({row.protocol for row in rows}),
        presets=sorted({row.preset for row in rows}),
        show=percent if share else lambda value: f"{value:z.2f}".replace("-", "−"),
    )


def probe_against_fidelity(rows: Iterable[Row], metric: str) -> go.Figure:
    """A dot for each objective of one game: a probe of f across, ProtoX's unseen fidelity up."""
    rows, figure = list(rows), go.Figure()
    probes = select(rows, method="probe-f", metric=metric)
    if not probes:
        raise ProtoxError(f"No row has the metric {metric!r}. Check its name against the rows.")
    for number, probe in enumerate(probes):
        [fidelity] = select(rows, variant=probe.variant, metric="unseen_fidelity")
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
        xaxis={"title": plain(metric_name(metric)), "tickformat": ".0%"},
        yaxis={"title": "ProtoX's unseen fidelity", "tickformat": ".0%"},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def curves(lines: Mapping[str, Sequence[float]], across: str, up: str) -> go.Figure:
    """Named curves over the steps 1, 2, 3 and so on."""
    figure = go.Figure()
    for number, (name, values) in enumerate(lines.items()):
        figure.add_scatter(
            x=np.arange(1, len(values) + 1),
            y=values,
            name=plain(ENCODER_NAMES.get(name, name)),
            mode="lines+markers",
            line_color=(INK, *COLOURS[1:])[number],
            marker_symbol=SHAPES[number % len(SHAPES)],
        )
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom"}
    return styled(figure, 340, xaxis_title=plain(across), yaxis_title=plain(up), legend=legend)
