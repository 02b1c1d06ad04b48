"""Labels drawn on frames, and the tables of the probing studies."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.evaluation.published import PUBLISHED_PROBING
from protox_lib.evaluation.results import Row, select
from protox_lib.probing.labels import positions
from protox_lib.probing.play import setting_of
from protox_lib.viz.html import Html, percent
from protox_lib.viz.tables import GAME_NAMES, Cell, cell_table, is_share, metric_name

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
    table: dict[str, dict[tuple[str, str], Cell]] = {name: {} for name in ENCODER_NAMES.values()}
    for place in places:
        here = [row for row in rows if (row.variant or row.game) == place]
        for variable in setting_of(place).variables:
            for metric in metrics:
                column = place, f"{metric}/{variable}"
                kind = f", {metric_name(metric).split()[-1]}" if len(metrics) > 1 else ""
                columns[column] = f"{PLACE_NAMES[place]}: {variable.replace('_', ' ')}{kind}"
                for method, name in ENCODER_NAMES.items():
                    found = select(here, method=method, metric=column[1])
                    published = PUBLISHED_PROBING.get(column, {}).get(method)
                    if found or published is not None:
                        table[name][column] = Cell(found, published)
    if is_share(metrics[0]):
        return cell_table(table, columns, metric_name(metrics[0]), rows, percent)
    return cell_table(table, columns, "Spearman's ρ", rows, lambda x: f"{x:z.2f}".replace("-", "−"))


def objectives_table(
    rows: Iterable[Row], columns: Mapping[str, tuple[str, str]], title: str
) -> Html:
    """One game's rows of the study ``objectives``. A column is ``heading: (method, metric)``."""
    rows = list(rows)
    table = {
        name: {
            heading: Cell(found)
            for heading, (method, metric) in columns.items()
            if (found := select(rows, variant=objective, method=method, metric=metric))
        }
        for objective, name in ENCODER_NAMES.items()
    }
    return cell_table(table, {heading: heading for heading in columns}, title, rows, percent)
