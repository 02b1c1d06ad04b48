"""Reading 3,000 episodes, against ten times the time for 300. A ratio of 1 is linear growth."""

import io
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import Result, result, seconds
from protox_lib.importers.recordings import ReadOptions, read_demos

FEW, MANY, LENGTH, TARGET = 300, 3000, 5, 0.7
NOISE = np.random.default_rng(0).integers(0, 256 // LENGTH, (LENGTH, 32, 32), np.uint8)
FRAMES = NOISE.cumsum(axis=0, dtype=np.uint8)  # each builds on the last, as frames of play do
ACTIONS = (np.arange(LENGTH) + 1) % 3


def frames_and_a_table(folder: Path, episodes: int) -> None:
    """The frames' names repeat in every episode's folder, so each row must choose among them."""
    rows = ["episode,frame,action"]
    for step, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(png := io.BytesIO(), "png")
        for episode in range(episodes):
            (folder / str(episode)).mkdir(exist_ok=True)
            (folder / f"{episode}/{step}.png").write_bytes(png.getvalue())
    rows += [f"{e},{step},{ACTIONS[step]}" for e in range(episodes) for step in range(LENGTH)]
    (folder / "log.csv").write_text("\n".join(rows))


def a_file_for_each_episode(folder: Path, episodes: int) -> None:
    for episode in range(episodes):
        np.savez(folder / f"{episode}.npz", obs=FRAMES, actions=ACTIONS)


def one_pickle(folder: Path, episodes: int) -> None:
    steps = [list(zip(FRAMES, ACTIONS, strict=True)) for _ in range(episodes)]
    (folder / "play.pkl").write_bytes(pickle.dumps(steps))


def time_reading(write: Callable[[Path, int], None], episodes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), episodes)

        def read() -> None:
            demos, found = read_demos(folder, ReadOptions(trust_pickle=True))
            if found.episodes != episodes or (demos.actions != np.tile(ACTIONS, episodes)).any():
                raise AssertionError(f"{write.__name__} was misread.")

        return min(seconds(read), seconds(read))


def measure() -> list[Result]:
    return [
        result(
            f"{MANY:,} episodes, against 10 × {FEW}: {write.__name__.replace('_', ' ')}",
            TARGET,
            time_reading(write, MANY),
            time_reading(write, FEW) * MANY / FEW,
        )
        for write in (frames_and_a_table, a_file_for_each_episode, one_pickle)
    ]
