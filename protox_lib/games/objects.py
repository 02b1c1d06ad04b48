"""``Game.find_objects``, in the form that the probes' labels take."""

from collections.abc import Mapping
from types import SimpleNamespace

from protox_lib.games.catalogue import game_with_objects


def frame_size(game: str) -> tuple[int, int]:
    """The height and width of the frames that the boxes refer to."""
    return game_with_objects(game).frame_size


def object_boxes(game: str, truth: Mapping[str, float]) -> dict[str, SimpleNamespace]:
    """The box of each object that is present, from one step's true state."""
    return {
        name: SimpleNamespace(top=y0, left=x0, height=y1 - y0, width=x1 - x0)
        for name, [(x0, y0, x1, y1)] in game_with_objects(game).find_objects(truth, b"").items()
    }
