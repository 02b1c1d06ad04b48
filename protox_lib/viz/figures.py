"""Plotly figures of demonstrations, predictions and training."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.explain.embedding import TsneMap
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.charts import LEGEND_ABOVE, named_axis, plain, styled
from protox_lib.viz.colours import COLOURS, GREY, INK, SHAPES, action_colour, action_shape
from protox_lib.viz.confusions import confusion_counts
from protox_lib.viz.probing import ENCODER_NAMES


def action_bars(demos: Demonstrations) -> go.Figure:
    """How often the expert takes each action."""
    counts = np.bincount(demos.actions, minlength=len(demos.action_names))
    bars = go.Bar(
        x=counts / len(demos),
        y=np.arange(len(counts)),
        orientation="h",
        marker_color=[action_colour(action) for action in range(len(counts))],
        customdata=counts,
        texttemplate="%{x:.1%}",
        hovertemplate="%{customdata:,} steps<extra></extra>",
    )
    return styled(
        go.Figure(bars),
        110 + 28 * len(counts),
        xaxis={"title": "Share of steps", "tickformat": ".0%"},
        yaxis=named_axis(demos.action_names, autorange="reversed"),
    )


def choice_histogram(
    values: np.ndarray, actions: np.ndarray, names: Sequence[str], label: str, *, bin_width: float
) -> go.Figure:
    """How many steps have each value of some quantity, stacked by the action chosen there."""
    figure = go.Figure()
    for action in np.unique(actions).tolist():
        figure.add_histogram(
            x=values[actions == action],
            xbins={"size": bin_width},
            name=plain(names[action]),
            marker_color=action_colour(action),
        )
    return styled(
        figure,
        320,
        barmode="stack",
        xaxis={"title": plain(label)},
        yaxis={"title": "Steps"},
        legend=LEGEND_ABOVE | {"traceorder": "normal"},
    )


def history_curves(history: Sequence[dict[str, float]], names: Sequence[str]) -> go.Figure:
    """One panel for each named quantity, since their scales differ. An entry is an epoch."""
    known = sorted({name for entry in history for name in entry})
    if not names or not set(names) <= set(known):
        raise ProtoxError(f"Cannot draw {list(names)}. Choose names from {known}.")
    columns = len(names) if len(names) <= 3 else 2 if len(names) == 4 else 3
    lines = -(-len(names) // columns)
    titles = [plain(name.replace("_", " ")) for name in names]
    figure = make_subplots(lines, columns, subplot_titles=titles, horizontal_spacing=0.1)
    for panel, name in enumerate(names):
        epochs = [epoch for epoch, entry in enumerate(history, 1) if name in entry]
        curve = go.Scatter(
            x=epochs,
            y=[history[epoch - 1][name] for epoch in epochs],
            name=titles[panel],
            line_color=INK,
        )
        figure.add_trace(curve, panel // columns + 1, panel % columns + 1)
    figure.update_xaxes(dtick=1 if len(history) < 7 else None).update_annotations(font_size=13)
    figure.update_xaxes(title="Epoch", row=lines)
    return styled(figure, 80 + 200 * lines, showlegend=False)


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
    return styled(
        figure, 340, xaxis_title=plain(across), yaxis_title=plain(up), legend=LEGEND_ABOVE
    )


def tsne_pair(tsne: TsneMap, demos: Demonstrations) -> go.Figure:
    """The map of f beside that of Af, by the expert's action. Crosses are prototypes."""
    titles = ["f: the encoder's features", "Af: after the isometry layer"]
    figure = make_subplots(1, 2, subplot_titles=titles, horizontal_spacing=0.03)
    actions = demos.actions[tsne.steps]
    panels = [(tsne.f, tsne.prototypes_f), (tsne.af, tsne.prototypes_af)]
    for column, (points, prototypes) in enumerate(panels, 1):
        for action in np.unique(actions).tolist():
            chosen = actions == action
            dots = go.Scatter(
                x=points[chosen, 0],
                y=points[chosen, 1],
                name=plain(demos.action_names[action]),
                legendgroup=str(action),
                marker={"color": action_colour(action), "symbol": action_shape(action), "size": 5},
                text=[f"step {step}" for step in tsne.steps[chosen]],
            )
            figure.add_trace(dots, 1, column)
        crosses = go.Scatter(
            x=prototypes[:, 0],
            y=prototypes[:, 1],
            name="prototypes",
            legendgroup="prototypes",
            marker={"symbol": "x-thin", "size": 6, "line": {"color": "#111", "width": 1.2}},
            text=[f"prototype {number}" for number in range(len(prototypes))],
        )
        figure.add_trace(crosses, 1, column)
    figure.update_traces(mode="markers", hoverinfo="text+name")
    figure.update_traces(showlegend=False, col=2).update_annotations(font_size=13)
    # Positions on a t-SNE map have no units.
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    figure.update_xaxes(bare).update_yaxes(bare)
    legend = {"orientation": "h", "y": -0.02, "itemsizing": "constant"}
    return styled(figure, 440, legend=legend, plot_bgcolor="#F6F6F9")


def confusion(predicted: np.ndarray, demos: Demonstrations) -> go.Figure:
    """Counts of the expert's action against the model's, shaded by their share of the row."""
    counts = confusion_counts(predicted, demos)
    cells = go.Heatmap(
        z=counts / counts.sum(axis=1, keepdims=True).clip(1),
        zmin=0,
        zmax=1,
        text=[[f"{count:,}" if count else "" for count in line] for line in counts],
        texttemplate="%{text}",
        colorscale=["#F6F6F9", INK],
        colorbar={"title": "Share<br>of row", "tickformat": ".0%", "thickness": 12},
        hovertemplate="%{z:.1%} of the row<extra></extra>",
        xgap=2,
        ygap=2,
    )
    bare = {"showgrid": False, "zeroline": False}
    return styled(
        go.Figure(cells),
        220 + 26 * len(counts),
        xaxis=named_axis(demos.action_names, title="The model's action", **bare),
        yaxis=named_axis(
            demos.action_names, title="The expert's action", autorange="reversed", **bare
        ),
    )


def action_timeline(demos: Demonstrations, predicted: np.ndarray | None = None) -> go.Figure:
    """The expert's action at every step, with a cross where ``predicted`` differs.

    Pass a few hundred steps, such as ``demos.subset(slice(300))``. Dotted lines divide episodes.
    """
    colours = [action_colour(action) for action in demos.actions]
    marker = {"symbol": "line-ns", "size": 14, "line": {"color": colours, "width": 3}}
    figure = go.Figure(go.Scatter(y=demos.actions, marker=marker, name="Expert"))
    if predicted is not None:
        wrong = np.flatnonzero(predicted != demos.actions)
        cross = {"symbol": "x-thin", "size": 5, "line": {"color": "#111", "width": 1}}
        below = predicted[wrong] + 0.38  # clear of the expert's marks
        figure.add_scatter(
            x=wrong, y=below, hoverinfo="x", marker=cross, name="Model, if it differs"
        )
    starts = np.flatnonzero(np.diff(demos.episode_ids)) + 0.5
    divider = {"yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "color": GREY}}
    return styled(
        figure.update_traces(mode="markers"),
        120 + 32 * len(demos.action_names),
        shapes=[{"type": "line", "x0": x, "x1": x, **divider} for x in starts],
        xaxis={"title": "Step", "zeroline": False, "range": [-1, len(demos)]},
        yaxis=named_axis(
            demos.action_names, range=[len(demos.action_names) - 0.4, -0.5], zeroline=False
        ),
        legend=LEGEND_ABOVE,
    )
