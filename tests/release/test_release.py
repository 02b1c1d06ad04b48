"""What users stored with a release opens whole."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from processes import protox
from release.stored import answers

HERE = Path(__file__).parent
RELEASES = sorted(path.name.removesuffix(".tar.xz") for path in HERE.glob("*.tar.xz"))


@pytest.fixture(scope="module", params=RELEASES)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(HERE / f"{request.param}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_every_stored_kind_gives_the_scores_that_it_gave(stored):
    expected, found = json.loads((stored / "answers.json").read_text()), answers(stored)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=1e-3, abs=1e-4), name


def test_a_released_book_folder_is_brought_up_to_date(stored, tmp_path):
    shutil.copy(stored / "book-marker.json", tmp_path / ".protox-book.json")
    (tmp_path / "tour.ipynb").write_text("my answers")
    assert "Kept your version of tour.ipynb" in protox("book", tmp_path, "--student")
