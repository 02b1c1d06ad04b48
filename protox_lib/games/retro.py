"""Games of stable-retro, and Sonic the Hedgehog among them, for readers who own its ROM."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from protox_lib.games.base import FRAME_SKIP, Game
from protox_lib.games.regions import Objects, Region
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.extras import missing_extra

SONIC_ACTS = {"sonic-act-1": "GreenHillZone.Act1", "sonic-act-2": "GreenHillZone.Act2"}


class RetroGame(Game):
    """A saved state of a stable-retro game. An episode is one life.

    stable-retro allows one emulator in a process, so a reset takes it from whichever game had it.

    Args:
        name: What results call the game.
        rom: stable-retro's name for it, such as ``"Airstriker-Genesis-v0"``.
        state: One of its saved states, such as ``"Level1"``.
        actions: The buttons that each action holds down.
    """

    at_once = 1
    _holder: ClassVar["RetroGame | None"] = None

    def __init__(self, name: str, rom: str, state: str, actions: Sequence[Sequence[str]]) -> None:
        self.name, self._rom, self._state, self._actions = name, rom, state, actions
        self.action_names = tuple("+".join(buttons) or "NOOP" for buttons in actions)
        self.reset(0)
        self.emulator = f"stable-retro {version('stable-retro')}"

    def _open(self) -> Any:
        try:
            import stable_retro
        except ImportError as error:
            raise missing_extra("retro", self.name) from error
        if RetroGame._holder:
            RetroGame._holder._env.close()
            RetroGame._holder = None
        try:
            return stable_retro.make(self._rom, self._state, render_mode="rgb_array")
        except FileNotFoundError as error:
            raise ProtoxError(
                f"stable-retro has no ROM for {self._rom}, and none comes with this library. If "
                "you own it, run: python -m stable_retro.import FOLDER_WITH_THE_ROM"
            ) from error

    def reset(self, seed: int) -> None:
        if RetroGame._holder is not self:
            self._env = self._open()
            RetroGame._holder = self
        self._frame = self._env.reset()[0]  # a saved state has no randomness to seed
        self.variables: dict[str, int] = self._env.data.lookup_all()

    def step(self, action: int) -> tuple[float, bool]:
        if RetroGame._holder is not self:
            raise ProtoxError(
                "stable-retro runs one game at a time, and another has started since this one. "
                "Play one episode after another: set lanes to 1."
            )
        pressed = [button in self._actions[action] for button in self._env.buttons]
        total, lives = 0.0, self.variables["lives"]
        for _ in range(FRAME_SKIP):
            self._frame, reward, over, _, self.variables = self._env.step(pressed)
            total += reward
            if over or self.variables["lives"] < lives:
                return total, True
        return total, False

    def frame(self) -> np.ndarray:
        return self._frame


class Sonic(RetroGame):
    """Green Hill Zone with the two actions of Supervise Thyself."""

    frame_size = 224, 320

    def __init__(self, name: str) -> None:
        actions = [["RIGHT"], ["DOWN", "B"]]
        super().__init__(name, "SonicTheHedgehog-Genesis-v0", SONIC_ACTS[name], actions)

    def true_state(self) -> dict[str, float]:
        """Sonic's centre: his place in the level, less the camera's."""
        return {f"player_{a}": self.variables[a] - self.variables[f"screen_{a}"] for a in "xy"}

    @staticmethod
    def find_objects(truth: Mapping[str, float], ram: bytes) -> Objects:
        return {"player": [Region.at(truth["player_x"] - 10, truth["player_y"] - 20, 20, 40)]}
