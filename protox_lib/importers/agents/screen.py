"""The ways in which popular tools turn a game into an agent's input.

They all pool, turn grey and resize, but in different orders and with different formulas, and a
network that has only ever seen one of them can notice.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from protox_lib.games.base import Game
from protox_lib.runtime.errors import ProtoxError


def _grey(picture: np.ndarray, formula: str) -> np.ndarray:
    if formula == "ale":
        return np.round((picture * [0.2989, 0.5870, 0.1140]).sum(axis=-1)).astype(np.uint8)
    if formula == "gymnasium":
        return (picture * [0.2125, 0.7154, 0.0721]).sum(axis=-1).astype(np.uint8)
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


@dataclass(frozen=True)
class ScreenView:
    """A state is uint8 (stack, height, width), oldest frame first. Colour adds an axis of 3.

    Attributes:
        order: The order of the three steps, which follow the crop.
        grey: Whose formula turns RGB to grey: ``"opencv"``, ``"ale"`` or ``"gymnasium"``.
        interpolation: OpenCV's way of resizing.

    ``AgentOptions`` describes the others. A ``size`` of None keeps the screen's own.
    """

    order: tuple[str, str, str] = ("pool", "grey", "resize")
    grey: str = "opencv"
    interpolation: int = cv2.INTER_AREA
    crop: tuple[int, int, int, int] = (0, 0, 0, 0)
    size: tuple[int, int] | None = (84, 84)
    colour: bool = False
    stack: int = 4
    padding: str = "repeat"
    max_pool: bool = True

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Push the game's present frame."""
        frame = self._frame(game)
        if state is None:
            filler = frame if self.padding == "repeat" else np.zeros_like(frame)
            state = np.stack([filler] * self.stack)
        return np.concatenate([state[1:], frame[None]])

    def _frame(self, game: Game) -> np.ndarray:
        screens = [game.previous_frame(), game.frame()] if self.max_pool else [game.frame()]
        pictures = [self._cut(screen) for screen in screens]
        for step in self.order:
            if step == "pool":
                pictures = [np.maximum(pictures[0], pictures[-1])]
            elif step == "grey" and not self.colour:
                pictures = [_grey(picture, self.grey) for picture in pictures]
            elif step == "resize" and self.size:
                height, width = self.size
                pictures = [
                    cv2.resize(picture, (width, height), interpolation=self.interpolation)
                    for picture in pictures
                ]
        return pictures[0]

    def _cut(self, screen: np.ndarray) -> np.ndarray:
        (top, bottom, left, right), (height, width) = self.crop, screen.shape[:2]
        if top + bottom >= height or left + right >= width:
            raise ProtoxError(
                f"The agent's crop {self.crop} (top, bottom, left, right) leaves nothing of a "
                f"screen {height} high and {width} wide. Cut fewer pixels (--agent-crop)."
            )
        return screen[top : height - bottom, left : width - right]


@dataclass(frozen=True)
class RamView:
    """A state is the console's memory, as a stack of one: uint8 (1, bytes)."""

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Read the memory."""
        return game.ram()[None]


WRAPPERS = {
    # AtariWrapper, then VecFrameStack.
    "sb3": ScreenView(padding="zero"),
    # MaxAndSkipEnv, ResizeObservation, GrayScaleObservation and FrameStack, on Gymnasium 0.29.
    "cleanrl": ScreenView(order=("pool", "resize", "grey")),
    # The same on Gymnasium 1, whose GrayscaleObservation weighs the colours differently.
    "cleanrl-gymnasium1": ScreenView(order=("pool", "resize", "grey"), grey="gymnasium"),
    # AtariPreprocessing, then FrameStackObservation.
    "gymnasium": ScreenView(order=("grey", "pool", "resize"), grey="ale"),
    # The published Mario agents.
    "mario": ScreenView(order=("grey", "resize", "pool"), interpolation=cv2.INTER_LINEAR),
    # The screen as the emulator draws it.
    "none": ScreenView(size=None, colour=True, stack=1, max_pool=False),
}
WRAPPERS_THAT_FIRE = ("sb3", "cleanrl", "cleanrl-gymnasium1")
