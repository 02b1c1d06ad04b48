"""What the teachers know: a few numbers from the last two steps of RAM.

Everything here is also visible in a stack of frames, so that a pixel network can copy the teacher.
"""

import numpy as np

from protox_lib.games import pong, seaquest

PONG_TOP, PONG_BOTTOM, PONG_PADDLE_X = 44, 205, 188  # where the ball turns, in RAM's units


def _clip(value: float, limit: float = 1.0) -> float:
    return max(-limit, min(limit, value))


def pong_features(before: bytes, now: bytes) -> list[float]:
    """Positions, speeds, and how far the paddle is from where the ball will arrive."""
    x, y, paddle = now[pong.BALL_X], now[pong.BALL_Y], now[pong.PLAYER_Y]
    in_play = y != 0 and before[pong.BALL_Y] != 0
    vx = x - before[pong.BALL_X] if in_play else 0
    vy = y - before[pong.BALL_Y] if in_play else 0
    if not in_play:
        x, y = 128, 125
    arrival = (PONG_TOP + PONG_BOTTOM) / 2
    if vx > 0:  # follow the ball in a straight line, and fold that line at the walls
        span = PONG_BOTTOM - PONG_TOP
        unfolded = (y + vy * max(PONG_PADDLE_X - x, 0) / vx - PONG_TOP) % (2 * span)
        arrival = PONG_TOP + min(unfolded, 2 * span - unfolded)
    gap = arrival - paddle - 6
    return [
        (x - 128) / 40,
        (y - 125) / 50,
        _clip(vx / 6, 2),
        _clip(vy / 8, 2),
        (paddle - 120) / 50,
        (paddle - before[pong.PLAYER_Y]) / 12,
        (now[pong.OPPONENT_Y] - 120) / 50 * in_play,
        gap / 40,
        _clip(gap / 10, 2),
        _clip((y - paddle - 6) / 20, 2),
        _clip((PONG_PADDLE_X - x) / vx / 4, 2) if vx > 0 else 2,
    ]


def seaquest_features(before: bytes, now: bytes) -> list[float]:
    """The submarine's state, then each lane as seen from it, the nearest lane first."""
    x, y = now[seaquest.PLAYER_X], now[seaquest.PLAYER_Y] + 32
    heading = -1 if now[seaquest.FACING] else 1
    features = [
        (x - 76) / 40,
        (y - 95) / 30,
        heading,
        float(now[seaquest.MISSILE_X] != 0),
        now[seaquest.OXYGEN] / 32 - 1,
        float(now[seaquest.OXYGEN] < 16),
        float(now[seaquest.DIVERS] > 0),
    ]
    for lane in sorted(range(4), key=lambda lane: abs(seaquest.LANE_Y[lane] - y)):
        dy = seaquest.LANE_Y[lane] - y
        features += [dy / 40, _clip(dy / 8)]
        enemies = seaquest.enemies_in_lane(now, lane)
        diver = now[seaquest.DIVER_X + lane]
        divers = [diver] if 0 < diver < 160 else []
        for xs, address in ((enemies, seaquest.ENEMY_X), (divers, seaquest.DIVER_X)):
            if not xs:
                features += [0.0] * 6
                continue
            dx = min((other - x - 4 for other in xs), key=abs)
            side = 1 if dx > 0 else -1
            speed = _clip((now[address + lane] - before[address + lane]) / 2, 2)
            features += [1, dx / 50, side, side * heading, max(0, 2 - abs(dx) / 20), speed * side]
    return features


_FEATURES = {"pong": pong_features, "seaquest": seaquest_features}


def teacher_features(game: str, before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """The teacher's input, float32 (features,), from two consecutive copies of RAM."""
    return np.array(_FEATURES[game](before.tobytes(), now.tobytes()), np.float32)
