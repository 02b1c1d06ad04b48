"""The parts of a picture that can be hidden: named regions, objects and the cells of a grid."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from protox_lib.games.regions import Region, Scene
from protox_lib.games.still import Still
from protox_lib.runtime.errors import ProtoxError

COLUMNS, ROWS = 4, 6
CONTROL_STEPS = 50  # a control stays in one place for this long, and then moves
CONTROL_TRIES = 12
CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])


class Part(NamedTuple):
    """One thing to hide. An object has no ``region``: each still says where it is then."""

    name: str
    kind: Literal["region", "object", "cell"]
    region: Region | None = None

    def regions(self, still: Still) -> list[Region]:
        """Where it is in a still."""
        return [self.region] if self.region else still.objects.get(self.name, [])

    def hidden(self, still: Still, background: np.ndarray) -> Still:
        """The still without it."""
        return still.covered(self.regions(still), background)

    def control(self, still: Still, background: np.ndarray, spots: np.ndarray) -> Still:
        """The still with as much hidden elsewhere. Each of several enemies gets its own spot."""
        own = self.regions(still)
        moved = [_elsewhere(r, own, np.roll(spots, -k, 0), background) for k, r in enumerate(own)]
        return still.covered(moved, background)

    def has_control(self, screen: np.ndarray) -> bool:
        """Cells are each other's controls. And one that overlapped its region would be none."""
        if self.kind == "region" and self.region:
            return not _elsewhere(self.region, [self.region], CORNERS, screen).overlap(self.region)
        return self.kind == "object"


def parts_of(stills: Sequence[Still], named: Mapping[str, Region]) -> list[Part]:
    """The named regions, the objects in some stills, and a grid if no region is named."""
    objects = dict.fromkeys(name for still in stills for name in still.objects if name not in named)
    cells = {} if named else grid(stills[0].frame().shape, stills[0].scene)
    return [
        *(Part(name, "region", region) for name, region in named.items()),
        *(Part(name, "object") for name in objects),
        *(Part(name, "cell", region) for name, region in cells.items()),
    ]


def grid(
    shape: Sequence[int], scene: Scene | None, *, in_field: bool | None = None
) -> dict[str, Region]:
    """Cells named as in a spreadsheet: all, or those in or out of a known field of play.

    None straddles the edge of that field.
    """
    height, width = shape[:2]
    down = [0, *np.linspace(*scene.rows, ROWS - 1), height] if scene else None
    rows = np.linspace(0, height, ROWS + 1) if down is None else down
    cells = {
        f"cell {'ABCD'[column]}{row + 1}": Region(*map(round, (x0, y0, x1, y1)))
        for row, (y0, y1) in enumerate(itertools.pairwise(rows))
        for column, (x0, x1) in enumerate(itertools.pairwise(np.linspace(0, width, COLUMNS + 1)))
    }
    if in_field is None:
        return cells
    return {
        name: cell for name, cell in cells.items() if scene and scene.in_field(cell) == in_field
    }


def checked_regions(regions: Mapping[str, Any], shape: Sequence[int]) -> dict[str, Region]:
    """A user's regions, once each is known to be on the screen."""
    (height, width), checked = shape[:2], {}
    for name, given in regions.items():
        whole = np.shape(given) == (4,) and np.asarray(given).dtype.kind in "iu"
        x0, y0, x1, y1 = map(int, given) if whole else (0, 0, 0, 0)
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise ProtoxError(
                f"The region {name!r} is {given}, and the screen is {width} wide and {height} "
                f"high. Give whole numbers X0,Y0,X1,Y1 with 0 <= X0 < X1 <= {width} and "
                f"0 <= Y0 < Y1 <= {height}."
            )
        checked[str(name)] = Region(x0, y0, x1, y1)
    return checked


def control_spots(episode: int, time: int) -> np.ndarray:
    """Where controls may go at one step, (tries, 2): shares of the way across and down."""
    drawn = np.random.default_rng([episode, time // CONTROL_STEPS]).random((CONTROL_TRIES, 2))
    return np.vstack([drawn, CORNERS])  # the corners come last, for a region that is very large


def _elsewhere(own: Region, avoid: list[Region], spots: np.ndarray, screen: np.ndarray) -> Region:
    """A region at the first of ``spots`` that is clear of ``avoid``, or else at the clearest."""
    width, height = int(own.x1 - own.x0), int(own.y1 - own.y0)
    places = []
    for x, y in (spots * (screen.shape[1] - width, screen.shape[0] - height)).round().tolist():
        place = Region.at(x, y, width, height)
        places.append((sum(map(place.overlap, avoid)), place))
        if places[-1][0] == 0:
            break
    return min(places)[1]
