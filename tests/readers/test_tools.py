"""Files that Minari, imitation, d3rlpy and Stable-Baselines 2 wrote: see samples/make.py."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from readers.play import SMALL, Play, assert_reads_as

from protox_lib.importers.recordings import read_demos
from protox_lib.runtime.errors import ProtoxError


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    with tarfile.open(Path(__file__).parent / "samples" / "samples.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def truth(samples):
    with np.load(samples / "truth.npz") as arrays:
        return Play(arrays["obs"], arrays["actions"], arrays["episode_ids"])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("minari/hdf5-v0", "Minari"),
        ("minari/hdf5-v0/data", "Minari"),
        ("minari/hdf5-v0/data/main_data.hdf5", "Minari"),
        ("minari/hdf5-dict-v0", "Minari"),
        ("minari/arrow-v0", "Minari"),
        ("minari/arrow-dict-v0", "Minari"),
        ("minari/parquet-v0", "Minari"),
        ("imitation", "imitation"),
        ("d3rlpy.h5", "d3rlpy"),
    ],
)
def test_lossless_files_are_read_exactly_and_left_alone(samples, truth, name, format):
    before = contents(samples)
    assert assert_reads_as(samples / name, truth).format == format
    assert contents(samples) == before


@pytest.mark.parametrize(
    "name", ["minari/hdf5-jpeg-v0", "minari/arrow-jpeg-v0", "baselines2-jpeg/expert.npz"]
)
def test_jpeg_frames(samples, truth, name):
    demos, _ = read_demos(samples / name)
    pictures = np.array([demos.picture(step) for step in range(len(demos))], int)
    assert np.abs(pictures - truth.frames).mean(axis=(1, 2, 3)).max() < 6  # neighbours differ by 11
    np.testing.assert_array_equal(demos.actions, truth.actions)
    np.testing.assert_array_equal(demos.episode_ids, truth.ids)


def test_stable_baselines_stacks_are_in_opencv_order(samples, truth):
    red = Play(truth.frames[..., :1], truth.actions, truth.ids)
    assert_reads_as(samples / "baselines2-stacks/expert.npz", red)


def test_a_minari_id_and_the_actions_that_its_space_declares(samples, truth, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(samples))
    inspection = assert_reads_as("minari/arrow-v0", truth)
    assert inspection.action_counts == {"0": 4, "1": 4, "2": 4, "3": 0}
    with pytest.raises(ProtoxError, match="minari download minari/other-v0"):
        read_demos("minari/other-v0")


def test_minari_metadata_imports_nothing(samples, truth, tmp_path, monkeypatch):
    folder = shutil.copytree(samples / "minari/hdf5-v0", tmp_path / "copy")
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    spec = json.dumps({"id": "Game-v0", "entry_point": "planted:Game", "additional_wrappers": []})
    (folder / "data/metadata.json").write_text(
        json.dumps({"data_format": "hdf5", "env_spec": spec})
    )
    assert_reads_as(folder, truth)
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("minari/hdf5-v0", "data/main_data.hdf5"),
        ("minari/hdf5-v0", "data/metadata.json"),
        ("minari/arrow-v0", "data/1/part-0.arrow"),
        ("minari/parquet-v0", "data/1/part-0.parquet"),
        ("imitation", "data-00000-of-00001.arrow"),
        ("imitation", "state.json"),
    ],
)
def test_files_that_are_cut_short_or_link_outside(samples, name, file, tmp_path):
    folder = shutil.copytree(samples / name, tmp_path / "copy")
    whole = (folder / file).read_bytes()
    (folder / file).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ProtoxError, match="truncated"):
        read_demos(folder, SMALL)
    (folder / file).unlink()
    (folder / file).symlink_to(samples / name / file)
    with pytest.raises(ProtoxError, match="leads outside"):
        read_demos(folder, SMALL)


def test_a_lost_minari_episode_is_noticed(samples, tmp_path):
    folder = shutil.copytree(samples / "minari/arrow-v0", tmp_path / "copy")
    shutil.rmtree(folder / "data/1")
    with pytest.raises(ProtoxError, match="2 of its 3 episodes"):
        read_demos(folder)


@pytest.mark.parametrize(("name", "package"), [("d3rlpy.h5", "h5py"), ("imitation", "pyarrow")])
def test_a_missing_package_gives_the_install_command(samples, name, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ProtoxError, match=f"'formats' extra.*pip install .*{package}"):
        read_demos(samples / name)
