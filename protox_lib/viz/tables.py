"""Results as a table, and the words for their methods and metrics."""

from collections.abc import Iterable, Sequence

from protox_lib.evaluation.agreement import HANDFUL
from protox_lib.evaluation.results import TITLES, Row, without_repeats
from protox_lib.runtime.errors import ProtoxError
from protox_lib.viz.html import Html, percent, render

SHARES = (
    *("fidelity", "unseen_fidelity", "sensitivity", "seen_share", "probe_accuracy"),
    *("balanced_fidelity", "active_fidelity", "resemblance", "lead"),
    *("validation_fidelity", "discriminator_accuracy"),
    *("action_separation", "balanced_accuracy", "unseen_accuracy", "neighbour_accuracy"),
    *("object_lit", "masking_wins", "still_lit", "truly_closer"),
    *("reliance", "screen_reliance", "agreement", "memory", "wavering", "cut_share"),
    *("warned", "disagreement", "warning_auc", "contrary_share"),
)


def is_share(metric: str) -> bool:
    """Whether the metric runs from 0 to 1."""
    return metric.partition("/")[0] in SHARES


def metric_name(metric: str) -> str:
    """``unseen_fidelity/moves`` as "Unseen fidelity (moves)"."""
    name, _, detail = metric.partition("/")
    return name.replace("_", " ").capitalize() + (f" ({detail})" if detail else "")


def format_value(value: float, metric: str) -> str:
    """A figure in its metric's own unit."""
    if is_share(metric):
        return percent(value)
    return f"{value:z,.1f}".removesuffix(".0").replace("-", "−")


def by_method(rows: Iterable[Row], metrics: Sequence[str]) -> dict[str, dict[str, Row]]:
    """The rows of some metrics as ``{label: {metric: row}}``, explainers first, controls last.

    A label names whatever else the rows differ in, such as the game, so none hides another.
    """
    names = TITLES
    order = {method: place for place, method in enumerate(names)}
    wanted = without_repeats(row for row in rows if row.metric in metrics)
    wanted.sort(key=lambda row: order.get(row.method, 0))
    varying = [field for field in ("game", "agent", "protocol") if _count(wanted, field) > 1]
    for field in "preset", "study":  # these are named only if two rows would otherwise share a cell
        cell = ["method", "variant", "metric", *varying]
        if _count(wanted, *cell, field) > _count(wanted, *cell):
            varying.append(field)
    table: dict[str, dict[str, Row]] = {}
    for row in wanted:
        details = ", ".join(filter(None, [row.variant, *(getattr(row, f) for f in varying)]))
        label = names.get(row.method, row.method) + (f" ({details})" if details else "")
        if table.setdefault(label, {}).setdefault(row.metric, row) != row:
            raise ProtoxError(f"Two rows give {row.metric} for {label}. Pass only one of them.")
    return table


def _count(rows: Iterable[Row], *fields: str) -> int:
    """How many different combinations of some fields the rows hold."""
    return len({tuple(getattr(row, field) for field in fields) for row in rows})


def results_table(rows: Iterable[Row], metrics: Sequence[str]) -> Html:
    """Methods by metrics, with 95% intervals. A metric without rows gets no column."""
    table = by_method(rows, metrics)
    shown = [row for line in table.values() for row in line.values()]
    counts = {m: [row.n for row in shown if row.metric == m] for m in metrics}
    return render(
        "results_table",
        table=table,
        columns={metric: (min(ns), max(ns)) for metric, ns in counts.items() if ns},
        presets=sorted({row.preset for row in shown}),
        seeds=sorted({row.seeds for row in shown if row.seeds}),
        few=[row for row in shown if is_share(row.metric) and row.n < HANDFUL],
        handful=HANDFUL,
        metric_name=metric_name,
        format_value=format_value,
    )
