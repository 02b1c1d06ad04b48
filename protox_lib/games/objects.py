"""Where the objects that a game's true state locates are on the screen."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from protox_lib.games.catalogue import is_mario
from protox_lib.games.flappy_bird import HEIGHT, LOOKS, WIDTH
from protox_lib.games.retro import SONIC_ACTS
from protox_lib.runtime.errors import ProtoxError


class Box(NamedTuple):
    """A rectangle in pixels of the colour frame. It may hang over the edges."""

    top: float
    left: float
    height: int
    width: int


def frame_size(game: str) -> tuple[int, int]:
    """The height and width of the frames that the boxes refer to."""
    if game in LOOKS:
        return HEIGHT, WIDTH
    if game in SONIC_ACTS:
        return 224, 320
    return (240, 256) if is_mario(game) else (210, 160)


def object_boxes(game: str, truth: Mapping[str, float]) -> dict[str, Box]:
    """The box of each object that is present, from one step's true state."""
    if game in ("pong", "pong-arcade"):
        boxes = {
            "ball": Box(truth["ball_y"], truth["ball_x"], 4, 2),
            "player": Box(truth["player_y"], 140, 16, 4),
            "opponent": Box(truth["opponent_y"], 16, 16, 4),
        }
    elif game == "seaquest":
        boxes = {"player": Box(truth["player_y"], truth["player_x"], 11, 16)}
    elif is_mario(game):  # small Mario fills the lower half of his 16 by 32 box
        boxes = {"player": Box(truth["player_y"] + 16, truth["player_x"], 16, 16)}
    elif game in LOOKS:  # the pipe's box is its upper half
        boxes = {
            "bird": Box(truth["bird_y"], 57, 24, 34),
            "pipe": Box(truth["gap_y"] - 320, truth["pipe_x"], 320, 52),
        }
    elif game in SONIC_ACTS:
        boxes = {"player": Box(truth["player_y"] - 20, truth["player_x"] - 10, 40, 20)}
    else:
        raise ProtoxError(
            f"No objects are known in {game!r}. Use Pong, Seaquest, a Mario level, Flappy Bird "
            "or Sonic."
        )
    return {name: box for name, box in boxes.items() if not math.isnan(box.top)}
