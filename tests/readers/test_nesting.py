"""Recordings that people save with a few lines of their own."""

import bz2
import gzip
import lzma
import pickle
import sys
import tracemalloc
import zlib
from collections import deque, namedtuple
from dataclasses import dataclass, replace
from enum import Enum
from types import SimpleNamespace

import h5py
import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from readers.play import SMALL, Play, assert_reads_as, make_play, warnings_of

import protox_lib as px
from protox_lib.importers.recordings import read_demos
from protox_lib.importers.recordings.containers import pickles
from protox_lib.runtime.errors import ProtoxError

PLAY = make_play()
TRUSTING = replace(SMALL, trust_pickle=True)
Transition = namedtuple("Transition", "state action reward done")
Key = Enum("Key", "A B C")


@dataclass(slots=True)
class Slots:
    obs: np.ndarray
    action: int
    done: bool


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def objects(items):
    return np.fromiter(items, object)


def dump(path, *values, compress=bytes):
    path.write_bytes(compress(b"".join(map(pickle.dumps, values))))
    return path


def episodes(play):
    masks = (play.ids == episode for episode in np.unique(play.ids))
    return [Play(play.frames[mask], play.actions[mask], play.ids[mask]) for mask in masks]


def as_record(random):
    """A way to hold a frame, an action and a flag, or a sequence of each."""
    return pick(
        random,
        lambda f, a, d: {"obs": f, "action": a, "done": d, "next_obs": f},
        lambda f, a, d: {"observation": {"camera": f}, "act": a, "terminal": d},
        lambda f, a, d: SimpleNamespace(states=f, actions=a, dones=d),
        lambda f, a, d: Transition(f, a, d, d),
        lambda f, a, d: (f, a, f, d),
        lambda f, a, d: [f, f, a, d],
    )


def as_steps(random):
    """A way to hold some consecutive steps."""
    record, sequence = as_record(random), pick(random, list, deque, tuple, objects)
    batch = pick(random, lambda x: x, lambda x: x[None], lambda x: torch.tensor(x)[None])

    def by_step(play):
        rows = zip(play.frames, play.actions, play.ends, strict=True)
        return sequence([record(*map(batch, row)) for row in rows])

    column = pick(random, np.asarray, list, torch.tensor)
    return pick(random, by_step, lambda p: record(*map(column, (p.frames, p.actions, p.ends))))


def save(random, path, value):
    kind = pick(random, "pickle", "npy", "npz", "torch")
    if kind == "pickle":
        compress = pick(random, bytes, gzip.compress, bz2.compress, lzma.compress, zlib.compress)
        return dump(path.with_suffix(".pkl"), value, compress=compress)
    boxed = objects([value]).reshape(())
    write = {"npy": np.save, "npz": np.savez}.get(kind, lambda path, _: torch.save(value, path))
    write(path := path.with_suffix(".pt" if kind == "torch" else f".{kind}"), boxed)
    return path


@pytest.mark.parametrize("seed", range(80))
def test_any_nesting_in_any_container(seed, tmp_path):
    random = np.random.default_rng(seed)
    lengths = pick(random, random.integers(2, 14, random.integers(1, 5)), [6] * 12, [40, 3])
    play = make_play(seed, lengths, (16, 20, pick(random, 1, 3)))
    steps = as_steps(random)
    parts = pick(random, [steps(play)], [steps(episode) for episode in episodes(play)])
    way = pick(random, "list", "dict", "wrapped", "appended", "files")
    if way == "files":
        for number, part in enumerate(parts, start=8):
            save(np.random.default_rng(seed), tmp_path / f"episode_{number}", part)
        source = tmp_path
    elif way == "appended":
        source = dump(tmp_path / "play.dat", *parts)
    else:
        named = {f"game {number}": part for number, part in enumerate(parts)}
        value = {"list": parts, "dict": named, "wrapped": {"seed": 3, "data": parts}}[way]
        source = save(random, tmp_path / "play", value)
    assert_reads_as(source, play, TRUSTING)
    if way != "files" or source.suffix != ".pt":
        try:  # only a file of bare tensors opens without trust
            read_demos(source, SMALL)
        except ProtoxError as error:
            assert "--trust-pickle" in str(error)
        else:
            assert all(file.suffix == ".pt" for file in tmp_path.iterdir())


@pytest.mark.parametrize(
    "name",
    [
        "{name}_{episode}.npy",
        "ep{episode}_{name}.npy",
        "{name}/{episode}.npy",
        "run {episode}/{name}.npy",
        "pong_{name}_{episode}.pt",
    ],
)
def test_a_file_for_each_array_of_each_episode(tmp_path, name):
    for episode, part in enumerate(episodes(PLAY), start=9):
        for key, array in ("frames", part.frames), ("actions", part.actions):
            path = tmp_path / name.format(name=key, episode=episode)
            path.parent.mkdir(exist_ok=True)
            torch.save(torch.tensor(array), path) if ".pt" in name else np.save(path, array)
    (tmp_path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1")
    (tmp_path / "._frames_9.npy").write_bytes(b"\0\5\x16\7")
    (tmp_path / "notes.txt").write_text("Three games.")
    (tmp_path / "returns.csv").write_text("episode,return\n0,1\n")
    assert_reads_as(tmp_path, PLAY)


def test_a_file_for_each_step(tmp_path):
    for step in range(24):
        np.savez(tmp_path / f"{step}.npz", **{k: x[step] for k, x in PLAY.arrays().items()})
    assert_reads_as(tmp_path, PLAY)


def test_files_saved_every_so_many_steps_cut_no_episode(tmp_path):
    for at in range(0, 24, 7):
        np.savez(tmp_path / f"{at}.npz", **{k: x[at : at + 7] for k, x in PLAY.arrays().items()})
    assert_reads_as(tmp_path, PLAY)


STEPS = list(zip(PLAY.frames, PLAY.actions.tolist(), PLAY.ends.tolist(), strict=True))
RESET = [
    (f, {"lives": 3}) if start else f for f, start in zip(PLAY.frames, PLAY.starts, strict=True)
]
FORMS = {
    "a reset tuple": PLAY.arrays(obs=RESET),
    "a reset tuple in a step": [(f, a, d) for f, (_, a, d) in zip(RESET, STEPS, strict=True)],
    "a reset tuple in a dict": [
        {"obs": f, "action": a, "done": d} for f, (_, a, d) in zip(RESET, STEPS, strict=True)
    ],
    "done as a number": [(f, a, 1.0, f, float(d)) for f, a, d in STEPS],
    "a time first": [(0.5, f, a, d) for f, a, d in STEPS],
    "a header": [{"game": "pong"}, *STEPS],
    "unused slots": {"memory": STEPS + [None] * 9, "position": 24},
    "a final frame": [{"obs": f, "action": a, "done": d} for f, a, d in STEPS]
    + [{"obs": PLAY.frames[0]}],
    "done only when true": [
        {"obs": f, "action": a} | {"done": d} if d else {"obs": f, "action": a} for f, a, d in STEPS
    ],
    "Pillow's images": PLAY.arrays(obs=list(map(Image.fromarray, PLAY.frames))),
    "lists of pixels": PLAY.arrays(obs=PLAY.frames.tolist()),
    "a DataFrame": pd.DataFrame(STEPS, columns=["frame", "action", "done"]),
    "a table of objects": np.array(STEPS, object),
    "an enum": [(f, list(Key)[a], d) for f, a, d in STEPS],
    "held keys": [(f, [["a"], ["a", "b"], ["c"]][a], d) for f, a, d in STEPS],
    "a dict of buttons": [(f, {"x": a == 0, "y": a == 1, "z": a == 2}, d) for f, a, d in STEPS],
    "an empty episode": [
        [],
        *([(f, a) for f, a in zip(x.frames, x.actions, strict=True)] for x in episodes(PLAY)),
    ],
    "no next state at an end": [(f, a, None if d else f, 1.0) for f, a, d in STEPS],
    "not done": {"state": PLAY.frames, "action": PLAY.actions, "not_done": 1.0 - PLAY.ends},
    "one empty row": {k: np.concatenate([x, 0 * x[:1]]) for k, x in PLAY.arrays().items()},
    "slots": [Slots(*step) for step in STEPS],
    "unusual names": {"game_screens": PLAY.frames, "actions": PLAY.actions, "is_done": PLAY.ends},
}


@pytest.mark.parametrize("form", FORMS)
def test_habits(tmp_path, form):
    assert_reads_as(dump(tmp_path / "a.pkl", FORMS[form]), PLAY, TRUSTING)


@pytest.mark.parametrize("compress", [0, 3, "gzip"])
def test_joblib(tmp_path, compress):
    joblib.dump(PLAY.arrays(), tmp_path / "play", compress)
    assert_reads_as(tmp_path / "play", PLAY, TRUSTING)


@pytest.mark.parametrize("write", [np.save, lambda file, value: pickle.dump(value, file, 0)])
def test_every_appended_episode_is_read(tmp_path, write):
    with open(tmp_path / "play.dat", "wb") as file:
        for episode in episodes(PLAY):
            write(file, episode.arrays())
    assert_reads_as(tmp_path / "play.dat", PLAY, TRUSTING)


def test_classes_of_a_script_that_is_not_here(tmp_path, monkeypatch):
    script = SimpleNamespace(Buffer=type("Buffer", (), {"__module__": "script"}))
    script.Step = namedtuple("Step", "s a d", module="script")
    buffer = script.Buffer()
    buffer.memory, buffer.owner = [script.Step(*step) for step in STEPS], buffer
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "script", script)
        dump(tmp_path / "a.pkl", buffer)
    assert_reads_as(tmp_path / "a.pkl", PLAY, TRUSTING)


def test_arrays_without_names_and_with_an_axis_of_episodes(tmp_path):
    np.savez(tmp_path / "a.npz", PLAY.frames, PLAY.actions, PLAY.ends)
    assert_reads_as(tmp_path / "a.npz", PLAY)
    play = make_play(lengths=[20] * 3)
    dense = {"obs": play.frames.reshape(3, 20, 20, 24, 3), "actions": play.actions.reshape(3, 20)}
    assert_reads_as(dense, play)


def test_a_tuple_that_may_hold_a_reward_first_is_not_guessed(tmp_path):
    path = dump(tmp_path / "a.pkl", [(f, 0, d, a) for f, a, d in STEPS])
    with pytest.raises(ProtoxError, match="--action-key"):
        read_demos(path, TRUSTING)
    assert_reads_as(path, PLAY, replace(TRUSTING, action_key="3"))


def test_stacks_with_as_many_buttons_are_steps_and_parallel_steps_are_refused():
    grey = make_play(shape=(20, 24, 1))
    rows = [np.array([action, 2, 2]) for action in grey.actions]
    assert_reads_as(grey.arrays(obs=list(grey.stacked(3)[..., 0]), actions=rows), grey)
    games = [make_play(seed) for seed in range(4)]
    frames, actions = (
        np.stack([getattr(x, key) for x in games], 1) for key in ("frames", "actions")
    )
    with pytest.raises(ProtoxError, match="parallel"):
        read_demos({"obs": list(frames), "actions": list(actions)})


@pytest.mark.parametrize("names", [("trajectories", "info"), ("obs", "taken actions")])
def test_whatever_a_pickled_array_is_called_the_refusal_asks_for_trust(tmp_path, names):
    np.savez(tmp_path / "a.npz", **{name: objects([{}, {}]) for name in names})
    with pytest.raises(ProtoxError, match="--trust-pickle"):
        read_demos(tmp_path / "a.npz")


def test_a_last_dump_that_was_cut_short_is_noticed(tmp_path):
    path = dump(tmp_path / "a.pkl", *(x.arrays() for x in episodes(PLAY)))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ProtoxError, match="truncated"):
        read_demos(path, TRUSTING)


@pytest.mark.parametrize("fill", [0, np.nan])
@pytest.mark.parametrize("marker", [{"dones": PLAY.ends}, {"episode": PLAY.ids}])
def test_an_empty_tail_is_dropped(fill, marker):
    arrays = {"obs": PLAY.frames, "actions": np.eye(3)[PLAY.actions]} | marker
    padded = {k: np.concatenate([x, np.full((30, *x.shape[1:]), fill)]) for k, x in arrays.items()}
    assert "last 30 rows were never filled" in assert_reads_as(padded, PLAY).warnings[0]


def test_a_black_screen_with_actions_is_play():
    play = replace(PLAY, frames=PLAY.frames * (np.arange(24) < 20)[:, None, None, None])
    assert_reads_as(play.arrays(), play)


@pytest.mark.parametrize("suffix", ["npz", "h5", "pkl"])
@pytest.mark.parametrize("state", [{"head": 9, "full": True}, {"write_index": 9}, {"mem_cntr": 57}])
def test_a_ring_is_put_in_order(tmp_path, suffix, state):
    ring, path = {k: np.roll(x, 9, 0) for k, x in PLAY.arrays().items()}, tmp_path / f"a.{suffix}"
    if suffix == "h5":
        with h5py.File(path, "w") as file:
            file.update(ring)
            file.attrs.update(state)
    elif suffix == "npz":
        np.savez(path, **ring, **state)
    else:
        dump(path, SimpleNamespace(**ring, **state))
    assert_reads_as(path, PLAY, TRUSTING)


def test_a_buffer_that_is_not_full_ends_at_its_position_whatever_follows():
    junk = {name: np.concatenate([x, x[:9]]) for name, x in PLAY.arrays().items()}
    assert_reads_as(junk | {"idx": 24, "full": False}, PLAY)


def test_the_user_says_whether_an_index_is_a_rings():
    ring = {name: np.roll(x, 9, 0) for name, x in PLAY.arrays().items()} | {"index": 9}
    with pytest.raises(ProtoxError, match="--order 'index'.*--order rows"):
        read_demos(ring)
    assert_reads_as(ring, PLAY, replace(SMALL, order="index"))
    assert_reads_as(PLAY.arrays(index=9), PLAY, replace(SMALL, order="rows"))


def test_a_lost_frame_is_a_gap_and_may_still_end_an_episode():
    frames = [None if step in (5, 11) else frame for step, frame in enumerate(PLAY.frames)]
    demos, _ = read_demos(PLAY.arrays(obs=frames), SMALL)
    np.testing.assert_array_equal(demos.episode_ids, np.delete(PLAY.ids, [5, 11]))
    np.testing.assert_array_equal(demos.actions, np.delete(PLAY.actions, [5, 11]))
    np.testing.assert_array_equal(demos.motion(6), PLAY.frames[[6, 6, 6, 7]])


@pytest.mark.parametrize("step", [STEPS[0], {"obs": PLAY.frames[0], "action": 1}])
@pytest.mark.parametrize("by_name", [False, True])
def test_shared_steps_are_counted_and_not_visited(tmp_path, step, by_name):
    episodes = [[step] * 6000] * 4000
    path = dump(tmp_path / "a.pkl", dict(enumerate(episodes)) if by_name else episodes)
    with pytest.raises(ProtoxError, match="24,000,000 steps"):
        read_demos(path, TRUSTING)


def test_an_unopened_pickle_in_a_folder_is_mentioned(tmp_path):
    np.savez(tmp_path / "1.npz", **PLAY.arrays())
    dump(tmp_path / "2.pkl", PLAY.arrays())
    assert "'2.pkl' (see --trust-pickle)" in warnings_of(tmp_path)


def test_limits_are_met_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(pickles, "MAX_PICKLE_BYTES", 2_000_000)
    deep, wide = PLAY.arrays(), [0, "a"]
    for _ in range(40):
        deep = {"inner": deep}
    for _ in range(20):
        wide = [wide] * 50
    dump(tmp_path / "large.pkl", bytes(40_000_000), compress=gzip.compress)
    dump(tmp_path / "deep.pkl", deep)
    dump(tmp_path / "wide.pkl", wide)
    tracemalloc.start()
    for name, message in ("large", "limit is 2 MB"), ("deep", "32 levels"), ("wide", "not find"):
        with pytest.raises(ProtoxError, match=message):
            read_demos(tmp_path / f"{name}.pkl", TRUSTING)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30_000_000  # the large file alone is 40 MB


def test_another_programs_run_json_changes_nothing(tmp_path):
    np.savez(tmp_path / "play.npz", **PLAY.arrays())
    (tmp_path / "run.json").write_text('{"status": "COMPLETED", "version": 7}')
    assert px.load_demos(tmp_path).actions.tolist() == PLAY.actions.tolist()
