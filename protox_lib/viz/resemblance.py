"""What a method's pictures are worth, against what its decisions are worth."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import mean

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from protox_lib.evaluation.results import CONTROLS, Row, without_repeats
from protox_lib.viz.charts import plain, styled
from protox_lib.viz.colours import INK
from protox_lib.viz.scoreboard import GAME_NAMES, title_of

SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x", "cross", "star")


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
