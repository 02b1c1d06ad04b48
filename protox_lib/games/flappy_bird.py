"""Flappy Bird, by day and by night. One step is one frame."""

import math
import os
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from itertools import cycle

import cv2
import numpy as np

from protox_lib.games.base import Game
from protox_lib.games.regions import Objects, Region
from protox_lib.runtime.extras import missing_extra

HEIGHT, WIDTH = 512, 288
LOOKS = {
    "flappy-bird": {"background": "day", "bird_color": "yellow", "pipe_color": "green"},
    "flappy-bird-night": {"background": "night", "bird_color": "red", "pipe_color": "red"},
}
PIPE_X, GAP_TOP, BIRD_Y = 0, 1, 9  # places in the environment's observation


class FlappyBird(Game):
    """The two looks differ in colour alone: a seed and its actions play the same in both."""

    action_names = ("IDLE", "FLAP")
    frame_size = HEIGHT, WIDTH

    def __init__(self, name: str) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        try:
            with warnings.catch_warnings():  # pygame's warning would fail a chapter
                warnings.filterwarnings("ignore", "pkg_resources is deprecated")
                from flappy_bird_gymnasium import FlappyBirdEnv
        except ImportError as error:
            raise missing_extra("flappy", "Flappy Bird") from error
        self.name = name
        self.emulator = f"flappy-bird-gymnasium {version('flappy-bird-gymnasium')}"
        self._env = FlappyBirdEnv(
            render_mode="rgb_array", use_lidar=False, normalize_obs=False, **LOOKS[name]
        )
        self.reset(0)

    def reset(self, seed: int) -> None:
        # The environment's own reset leaves the wings and the ground where the last episode did.
        self._env._player_idx_gen, self._env._ground["x"] = cycle([0, 1, 2, 1]), 0
        self._observation = self._env.reset(seed=seed)[0]
        self._frame: np.ndarray | None = None

    def step(self, action: int) -> tuple[float, bool]:
        self._observation, reward, over, _, _ = self._env.step(action)
        self._frame = None
        return reward, over

    def frame(self) -> np.ndarray:
        if self._frame is None:
            self._frame = cv2.transpose(self._env.render().transpose(1, 0, 2))  # a quick copy
        return self._frame

    def true_state(self) -> dict[str, float]:
        """The bird's top, and the left edge of the first pipe and the top of its gap."""
        pipe_x, gap_y, bird_y = self._observation[[PIPE_X, GAP_TOP, BIRD_Y]].tolist()
        if pipe_x >= WIDTH:
            pipe_x = gap_y = math.nan
        return {"bird_y": bird_y, "pipe_x": pipe_x, "gap_y": gap_y}

    @staticmethod
    def find_objects(truth: Mapping[str, float], ram: bytes) -> Objects:
        """The pipe's region is its upper half."""
        found = {"bird": [Region.at(57, truth["bird_y"], 34, 24)]}
        pipe = Region.at(truth["pipe_x"], truth["gap_y"] - 320, 52, 320)
        return found if math.isnan(pipe.y0) else found | {"pipe": [pipe]}
