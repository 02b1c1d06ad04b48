"""Frames of random play, which is all that these encoders learn from."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from protox_lib.agents.recorder import RecordConfig, record
from protox_lib.demos.recording import Protocol, Recording
from protox_lib.demos.replayer import replay
from protox_lib.demos.splits import Splits
from protox_lib.demos.view import StateView
from protox_lib.games.base import Game
from protox_lib.runtime.errors import ProtoxError

RANDOM = Protocol("random", sampled_share=1.0, stall_steps=20)
MAX_EPISODE_STEPS = 250  # random Pong would last four times as long, and leave few episodes


class Setting(NamedTuple):
    """How a game is played and probed.

    Attributes:
        chances: Of each action, at every step.
        variables: What the probes look for, as ``<object>_<axis>``.
        elsewhere: The new colours or level to which encoders and probes move, if there is one.
    """

    chances: tuple[float, ...]
    variables: tuple[str, ...]
    elsewhere: str | None = None


SETTINGS = {
    # Flapping half the time, the bird would spend a third of its frames above the screen.
    "flappy-bird": Setting((0.9, 0.1), ("bird_y", "pipe_x"), "flappy-bird-night"),
    # Two actions, like Sonic's, so that he gets somewhere: run, and run with the jump held.
    "mario-1-1": Setting((0, 0, 0, 0.25, 0.75, 0, 0), ("player_y",), "mario-2-1"),
    "sonic-act-1": Setting((0.5, 0.5), ("player_y",), "sonic-act-2"),
    "pong": Setting((1 / 6,) * 6, ("player_y", "opponent_y", "ball_x", "ball_y")),
    "seaquest": Setting((1 / 18,) * 18, ("player_x", "player_y")),
}


def setting_of(game: str) -> Setting:
    """The setting of a game, or of the game from which one moves to it."""
    for name, setting in SETTINGS.items():
        if game in (name, setting.elsewhere):
            return setting
    raise ProtoxError(
        f"There are no labels to probe {game!r} for. Choose one of: {', '.join(SETTINGS)}."
    )


@dataclass(frozen=True)
class RandomPlayer:
    """A policy that never looks. Under the ``RANDOM`` protocol its softmax is sampled."""

    chances: tuple[float, ...]

    @property
    def view(self) -> "RandomPlayer":
        return self

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        return np.zeros(0)

    def scores(self, states: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):  # an action that is never taken scores minus infinity
            return np.tile(np.log(self.chances), (len(states), 1))


def frame_view(size: int) -> StateView:
    """One whole colour frame, squeezed into a square."""
    return StateView(size=size, colour=True, depth=1)


def record_random(
    game: str, steps: int, size: int, *, seed: int, checkpoint: Path | None = None
) -> Recording:
    """At least ``steps`` steps of random play, in whole episodes."""
    player = RandomPlayer(setting_of(game).chances)
    config = RecordConfig(steps, MAX_EPISODE_STEPS, lanes=1)
    view = frame_view(size)
    return record(
        game, player, RANDOM, config, view=view, seed=seed, agent="random", checkpoint=checkpoint
    ).bare()


def split_frames(recording: Recording, size: int, train_frames: int) -> Splits:
    """The first episodes train. The rest are halved, by episode, into validation and test."""
    demos = replay(recording, frame_view(size))
    ids = demos.episode_ids
    last_train = ids[min(train_frames, len(ids)) - 1]
    if ids[-1] - last_train < 2:
        raise ProtoxError(
            "Fewer than two episodes are left for validation and testing. Raise "
            f"probing.held_out_frames to {2 * MAX_EPISODE_STEPS} or more."
        )
    last_val = (last_train + ids[-1]) // 2
    parts = ids <= last_train, (last_train < ids) & (ids <= last_val), last_val < ids
    return Splits(*map(demos.subset, parts))
