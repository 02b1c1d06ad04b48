"""What users stored with a release opens whole. Each archive was written by its release's code."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
from processes import protox
from release.stored import figures, plain, runs

import protox_lib as px
from protox_lib.agents.pixel_expert import load_expert
from protox_lib.baselines import TreePolicy, load_resnet_bc
from protox_lib.baselines.gaifo.networks import load_gaifo
from protox_lib.probing import load_encoder
from protox_lib.runtime.files import load_arrays
from protox_lib.studies.teachers.ppo import load_teacher


def unpacked(release, folder):
    with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@torch.no_grad()
def first_kinds(folder):
    """Numbers from a file of each kind that the first release had, by name."""

    def noise(*shape):
        return (np.arange(np.prod(shape)) ** 2 % 251).astype(np.uint8).reshape(shape)

    run, test = folder / "finished", px.load_demos(folder / "finished", split="test")
    states, small = test.states[::20], noise(3, 4, 16, 16)
    found = {
        "recording": np.r_[test.actions, states.sum(axis=(1, 2, 3))],
        "results": figures(run),
        "resnet-bc": load_resnet_bc(run / "resnet-bc.safetensors").scores(states),
        "expert": load_expert(folder / "expert.safetensors").scores(noise(3, 4, 80, 80)),
        "teacher": load_teacher(folder / "teacher.safetensors")(torch.eye(3)),
        "gaifo": load_gaifo(folder / "gaifo.safetensors")[0].scores(small),
        "conv-encoder": load_encoder(folder / "conv-encoder.safetensors")[0](torch.tensor(small)),
        "tree": TreePolicy.load(folder / "tree.safetensors").scores(noise(9, 4, 128)),
    }
    for method in "protox", "protox-compact":
        explainer = px.load_explainer(run, method=method)
        found[method] = explainer.scores(states)
        found[f"{method} pictures"] = np.sum(explainer.prototype_motion(1), axis=(1, 2))
    for kind in "lessons", "viper", "replay":
        arrays = load_arrays(folder / f"{kind}.safetensors", kind)[0]
        found[kind] = [np.nansum(arrays[name], dtype=float) for name in sorted(arrays)]
    return plain(found)


@pytest.mark.parametrize(
    ("release", "read", "file"),
    [("e8a6e6b", first_kinds, "answers.json"), ("753244e", runs, "runs.json")],
)
def test_every_stored_kind_gives_the_numbers_that_it_gave(release, read, file, tmp_path):
    stored = unpacked(release, tmp_path)
    expected, found = json.loads((stored / file).read_text()), read(stored)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=1e-3, abs=1e-4), name


def test_released_precedents_keep_their_decisions_when_they_are_saved_again(tmp_path):
    run = unpacked("753244e", tmp_path) / "gym"
    old, states = px.load_explainer(run), px.load_demos(run).states
    old.save(tmp_path / "again")
    again = px.load_explainer(tmp_path / "again")
    np.testing.assert_allclose(again.scores(states), old.scores(states), atol=1e-4)
    np.testing.assert_array_equal(again.prototype_motion(20), old.prototype_motion(20))


def test_a_released_book_folder_is_brought_up_to_date(tmp_path):
    marker, book = unpacked("e8a6e6b", tmp_path / "stored") / "book-marker.json", tmp_path / "book"
    book.mkdir()
    shutil.copy(marker, book / ".protox-book.json")
    (book / "tour.ipynb").write_text("my answers")
    assert "Kept your version of tour.ipynb" in protox("book", book, "--student")
