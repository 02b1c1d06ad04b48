"""The same play gives the same demonstrations, however it was stored."""

import h5py
import numpy as np
import pytest
from readers.play import assert_reads_as, make_play

from protox_lib.importers.recordings import ReadOptions, rows


def pick(random, choices):
    return choices[random.integers(len(choices))]


def stored_frames(random, play):
    depth = pick(random, [1, 1, 2, 3, 4, 6])
    stacks = play.stacked(depth, zeros=random.random() < 0.5)
    if depth > 2 and random.random() < 0.2:
        stacks = stacks[:, ::-1]
    axes = pick(random, ["shwc", "schw", "hwsc"])
    frames = stacks.transpose(0, *("shwc".index(axis) + 1 for axis in axes))
    if "sc" in axes and random.random() < 0.6:
        at = axes.index("sc") + 1
        frames = frames.reshape(*frames.shape[:at], -1, *frames.shape[at + 2 :])
    if random.random() < 0.5:
        frames = frames.squeeze()
    dtype = pick(random, ["u1", "u1", "i4", "f2", "f4", ">f4", "f8"])
    return (frames / 255 if "f" in dtype and random.random() < 0.6 else frames).astype(dtype)


def stored_actions(random, actions):
    forms = [actions, actions[:, None], np.eye(3)[actions]]
    return pick(random, forms).astype(pick(random, ["u1", "i8", "f4"]))


def stored_markers(random, play):
    timeouts = play.ends & (play.ids % 2 == 0)
    return pick(
        random,
        [
            {"dones": play.ends},
            {"Dones": play.ends.astype("f4")[:, None]},
            {"terminals": play.ends & ~timeouts, "timeouts": timeouts},
            {"terminated": play.ends & (play.ids != play.ids[-1])},
            {"episode_starts": play.starts},
            {"episode_starts": np.flatnonzero(play.starts)},
            {"episode_ends": np.flatnonzero(play.ends) + 1},
            {"episode_ends": np.flatnonzero(play.ends)},
            {"episode_lengths": np.bincount(play.ids)},
            {"episode_ids": 70 - 3 * play.ids},
            {"episode": play.ids.astype("S")},
        ],
    )


def with_final_observations(random, frames, play):
    places = pick(random, [[], [len(frames)], np.flatnonzero(play.ends) + 1])
    return np.insert(frames, places, frames[0], axis=0)


@pytest.mark.parametrize("seed", range(60))
def test_any_mixture_of_conventions(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "PIECE_BYTES", 9000)  # pieces end in the middle of episodes
    random = np.random.default_rng(seed)
    shape = (*random.integers(17, 30, 2), pick(random, [1, 3]))
    play = make_play(seed, random.integers(3, 12, random.integers(2, 5)), shape)
    frames = with_final_observations(random, stored_frames(random, play), play)
    arrays = {
        pick(random, ["obs", "observations", "states", "frames", "Observation"]): frames,
        pick(random, ["actions", "acts", "ACTION"]): stored_actions(random, play.actions),
        "rewards": np.zeros(len(play.actions)),
    } | stored_markers(random, play)
    before = frames.copy()

    source = pick(random, [arrays, tmp_path / "a.npz", tmp_path / "a.h5"])
    if source == tmp_path / "a.npz":
        pick(random, [np.savez, np.savez_compressed])(source, **arrays)
    elif source == tmp_path / "a.h5":
        with h5py.File(source, "w") as file:
            group = pick(random, ["", "data/"])
            for name, array in arrays.items():
                file.create_dataset(group + name, data=array, compression=pick(random, [None, 1]))
    options = ReadOptions(
        crop=tuple(random.integers(0, 3, 4)),
        colour=random.random() < 0.3,
        size=16,
        depth=random.integers(1, 6),
    )
    assert_reads_as(source, play, options)
    np.testing.assert_array_equal(frames, before)
