"""Pong. The agent is the green paddle on the right."""

import math

import numpy as np

from protox_lib.games.atari import AtariGame

# The six actions are three moves, each with or without the fire button.
MOVE_NAMES = ("stay", "up", "down")
MOVE_OF_ACTION = np.array([0, 0, 1, 2, 1, 2])

PLAYER_Y, OPPONENT_Y, BALL_X, BALL_Y = 51, 50, 49, 54  # addresses in RAM


class Pong(AtariGame):
    """Pong, with the positions of the ball and both paddles read from RAM."""

    score_rows = 37  # the appendix cuts 15 rows of 84; the frame has 210
    moves = {
        name: MOVE_NAMES[move]
        for name, move in zip(
            ("NOOP", "FIRE", "RIGHT", "LEFT", "RIGHTFIRE", "LEFTFIRE"), MOVE_OF_ACTION, strict=True
        )
    }

    def true_state(self) -> dict[str, float]:
        """The ball's top left corner and the paddles' tops."""
        ram = self.ram().tobytes()  # indexing bytes gives Python ints, which cannot wrap around
        has_ball = ram[BALL_Y] != 0 and 49 < ram[BALL_X] < 209
        return {
            "ball_x": ram[BALL_X] - 49 if has_ball else math.nan,
            "ball_y": ram[BALL_Y] - 14 if has_ball else math.nan,
            "player_y": ram[PLAYER_Y] - 13,
            "opponent_y": ram[OPPONENT_Y] - 15,
        }
