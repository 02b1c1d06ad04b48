"""A stranger's file runs no code, reaches no other file, and cannot fill the memory."""

import io
import pickle
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from PIL import Image
from readers.play import SMALL, assert_reads_as, make_play

from protox_lib.demos import frames
from protox_lib.importers.recordings import read_demos, rows, spool
from protox_lib.runtime.errors import ProtoxError

PLAY = make_play()
TRUSTING = replace(SMALL, trust_pickle=True)


class Touch:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["a.pkl", "pickle.npz", "a.npz"])
def test_no_pickle_is_opened_unless_trusted(tmp_path, name):
    arrays = PLAY.arrays(obs=np.fromiter(PLAY.frames, object), infos=[Touch(tmp_path / "ran")])
    if name == "a.npz":
        np.savez(tmp_path / name, **arrays)
    else:
        (tmp_path / name).write_bytes(pickle.dumps(arrays))
    with pytest.raises(ProtoxError, match="--trust-pickle"):
        read_demos(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    assert_reads_as(tmp_path / name, PLAY, TRUSTING)
    assert (tmp_path / "ran").exists()


def test_trusted_trajectories(tmp_path):
    masks = [episode == PLAY.ids for episode in range(3)]
    episodes = [
        SimpleNamespace(obs=PLAY.frames[m], acts=PLAY.actions[m], infos=None) for m in masks
    ]
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(episodes))
    assert_reads_as(tmp_path / "a.pkl", PLAY, TRUSTING)


@pytest.mark.parametrize("kind", ["table", "npz"])
@pytest.mark.parametrize(
    "path", ["../other/0.png", "..\\other\\0.png", "{root}/other/0.png", "link.png", "linked/0.png"]
)
def test_image_paths_stay_in_their_folder(tmp_path, kind, path):
    PLAY.save_frames(tmp_path, "other/{step}.png")
    folder = tmp_path / "data"
    PLAY.save_frames(folder, "{step}.png")
    (folder / "link.png").symlink_to(tmp_path / "other/0.png")
    (folder / "linked").symlink_to(tmp_path / "other")
    path = path.format(root=tmp_path)
    (folder / "a.csv").write_text(f"frame,action\n1.png,0\n2.png,0\n{path},1\n")
    np.savez(folder / "a.npz", obs=["1.png", path], actions=[0, 1])
    with pytest.raises(ProtoxError, match="leads outside"):
        read_demos(folder if kind == "table" else folder / "a.npz")


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_hdf5_draws_on_no_other_file(tmp_path, kind):
    other, shape = str(tmp_path / "other.h5"), PLAY.frames.shape
    with h5py.File(other, "w") as file:
        file["obs"] = PLAY.frames
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["actions"] = PLAY.actions
        if kind == "link":
            file["deep/other"] = h5py.ExternalLink(other, "/")
            file["obs"] = h5py.SoftLink("/deep/other/obs")
        elif kind == "storage":
            file.create_dataset("obs", shape, "u1", external=[(other, 0, PLAY.frames.size)])
        else:
            layout = h5py.VirtualLayout(shape, "u1")
            layout[:] = h5py.VirtualSource(other, "obs", shape)
            file.create_virtual_dataset("obs", layout)
    with pytest.raises(ProtoxError, match="outside the file"):
        read_demos(tmp_path / "a.h5")


@pytest.mark.parametrize("suffix", ["npz", "h5"])
@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("obs", (10**10, 84, 84), "limit is 10,000,000"),
        ("obs", (24, 10**5, 10**5), "limit is 8,192"),
        ("obs", (24, 16, 4000, 4000, 3), "limit is 256 MB"),
        ("obs", (24, 84, 84), "truncated"),
        ("actions", (10**10,), "limit is 10,000,000"),
        ("actions", (24, 10**10), "limit is 1,000 MB"),
        ("dones", (10**10,), "limit is 10,000,000"),
    ],
)
def test_headers_that_promise_too_much(tmp_path, suffix, name, shape, message):
    """The files hold only headers, so each refusal comes before any allocation."""
    path, others = tmp_path / f"a.{suffix}", PLAY.arrays(**{name: None})
    if suffix == "h5":
        with h5py.File(path, "w") as file:
            file.update(others)
            file.create_dataset(name, shape, "u1", chunks=True)
    else:
        np.savez(path, **others)
        header = io.BytesIO()
        fields = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(f"{name}.npy", header.getvalue())
    with pytest.raises(ProtoxError, match=message):
        read_demos(path)


def test_an_oversized_image(tmp_path):
    Image.new("1", (9000, 10)).save(tmp_path / "0.png")
    (tmp_path / "a.csv").write_text("frame,action\n0,0\n")
    with pytest.raises(ProtoxError, match="limit is 8,192"):
        read_demos(tmp_path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_refused_or_read_rightly(tmp_path, save):
    path, random = tmp_path / "a.npz", np.random.default_rng(0)
    save(path, **PLAY.arrays())
    whole = path.read_bytes()
    for length in (0, 3, 100, len(whole) // 2, len(whole) - 5):
        path.write_bytes(whole[:length])
        with pytest.raises(ProtoxError, match="truncated"):
            read_demos(path)
    for at in (*random.integers(0, len(whole), 10), *random.integers(-700, 200, 30)):
        damaged = bytearray(whole)
        damaged[at] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            read_demos(path, SMALL)
        except ProtoxError:
            continue
        assert_reads_as(path, PLAY)


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_a_large_file_is_converted_in_pieces(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(rows, "PIECE_BYTES", 200_000)
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 10_000)
    monkeypatch.setattr(frames, "IN_MEMORY_BYTES", 10_000)
    play, path = make_play(lengths=[30] * 3, shape=(128, 128, 3)), tmp_path / f"a.{suffix}"
    arrays = play.arrays(obs=play.frames / 255)
    if suffix == "npz":
        np.savez(path, **arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    assert_reads_as(path, play)
    tracemalloc.start()
    read_demos(path, SMALL)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < play.frames.nbytes / 2  # a sixteenth of the file
