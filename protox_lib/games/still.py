"""One instant of a game, which can be painted over before an agent looks at it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from protox_lib.games.base import Game
from protox_lib.games.regions import Objects, Region, Scene

MARGIN = 4  # pixels around an object, which may have moved since the screen before


@dataclass(frozen=True, eq=False)
class Still(Game):
    """It answers as the game did at that instant, so any agent's view can look at it.

    Attributes:
        screens: The raw screens since the last step that an agent may use, newest last, each
            uint8 RGB (height, width, 3).
        objects: Where the game's known objects and displays are.
        extra: Whatever else the agent's view needs from this instant.
    """

    screens: tuple[np.ndarray, ...]
    memory: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint8))
    lives_left: int = 0
    objects: Objects = field(default_factory=dict)
    extra: Any = None
    scene: Scene | None = None

    def reset(self, seed: int) -> None:
        raise TypeError("A still cannot be played.")

    def step(self, action: int) -> tuple[float, bool]:
        raise TypeError("A still cannot be played.")

    def frame(self) -> np.ndarray:
        return self.screens[-1]

    def previous_frame(self) -> np.ndarray:
        return self.screens[-2:][0]

    def ram(self) -> np.ndarray:
        return self.memory.copy()

    def lives(self) -> int:
        return self.lives_left

    def painted(self, paint: Callable[[np.ndarray], np.ndarray]) -> "Still":
        """A still whose every screen is ``paint(a copy of the screen)``."""
        return replace(self, screens=tuple(paint(screen.copy()) for screen in self.screens))

    def covered(self, regions: Iterable[Region], cover: np.ndarray) -> "Still":
        """Regions replaced by those of the picture ``cover``. If they match, this very still."""
        areas = [region.area for region in regions]
        if all((screen[area] == cover[area]).all() for area in areas for screen in self.screens):
            return self

        def paint(screen: np.ndarray) -> np.ndarray:
            for area in areas:
                screen[area] = cover[area]
            return screen

        return self.painted(paint)


def still_of(game: Game) -> Still:
    """The game as it is now."""
    if hasattr(game, "still"):  # a Gymnasium environment knows best what its wrappers need
        return game.still()
    screens, ram, scene = (game.previous_frame(), game.frame()), game.ram(), game.scene
    found = game.find_objects(game.true_state(), ram.tobytes())
    objects = {name: [each.grown(MARGIN) for each in regions] for name, regions in found.items()}
    objects |= {name: [region] for name, region in scene.displays.items()} if scene else {}
    return Still(screens, ram, game.lives(), objects, scene=scene)
