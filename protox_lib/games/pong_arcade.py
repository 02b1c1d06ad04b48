"""Pong in a cabinet whose lamps blink. They have no effect on the game."""

import random

import numpy as np

from protox_lib.games.pong import Pong

# Rows and columns of each lamp, on the wall below the court.
LAMPS = {
    "left": (slice(198, 206), slice(24, 32)),
    "middle": (slice(198, 206), slice(68, 76)),
    "right": (slice(198, 206), slice(112, 120)),
}
LAMP_COLOUR = (200, 40, 40)
STEPS_OFF, STEPS_ON = 60, 8  # how long a lamp stays as it is, on average


class ArcadePong(Pong):
    """Pong, with three lamps that go on and off at random, each on its own.

    Attributes:
        held: Lamps that are kept on (True) or off (False), by name. Holding one changes nothing
            else: neither the other lamps nor the sticky actions.
    """

    places = ()  # the lamps count too

    def __init__(self, name: str, *, sticky: float = 0.0, noop_max: int = 30) -> None:
        self.held: dict[str, bool] = {}
        super().__init__("pong", sticky=sticky, noop_max=noop_max)
        self.name = name

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._blinking = random.Random(f"lamps {seed}")
        self._on = dict.fromkeys(LAMPS, False)

    def step(self, action: int) -> tuple[float, bool]:
        for lamp, on in self._on.items():
            if self._blinking.random() < 1 / (STEPS_ON if on else STEPS_OFF):
                self._on[lamp] = not on
        return super().step(action)

    def lamps(self) -> dict[str, bool]:
        """Whether each lamp is on."""
        return self._on | self.held

    def frame(self) -> np.ndarray:
        frame = super().frame().copy()
        for lamp, on in self.lamps().items():
            if on:
                frame[LAMPS[lamp]] = LAMP_COLOUR
        return frame

    def true_state(self) -> dict[str, float]:
        """Pong's own, and 1 for each lamp that is on."""
        lamps = {f"{lamp}_lamp": float(on) for lamp, on in self.lamps().items()}
        return super().true_state() | lamps
