"""The package as a reader gets it: an sdist, its wheel, and an environment with no checkout.

That environment borrows this one's dependencies, so nothing is downloaded.
"""

import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from protox_lib.commands.book_files import book_files

PROJECT = Path(__file__).parents[1]
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def run(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", folder, cwd=PROJECT)
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"
    run(sys.executable, "-m", "pip", "wheel", *offline, *folder.glob("*.tar.gz"), cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(wheel, tmp_path_factory):
    root = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", root)
    pip = sys.executable, "-m", "pip", "--python", root / "bin/python"
    run(*pip, "install", "--no-deps", "--no-index", wheel)
    # Python does not read the .pth files of a folder added like this, so the checkout stays out.
    (packages,) = root.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return root


@pytest.fixture
def installed(environment, tmp_path):
    """Run one of the environment's programs in an empty folder. It must leave the package alone."""

    def listing():
        paths = environment.glob("lib/*/site-packages/protox_lib/**/*")
        return {path: path.stat().st_mtime_ns for path in paths}

    before = listing()
    assert len(before) > 200
    yield lambda name, *arguments: run(environment / "bin" / name, *arguments, cwd=tmp_path)
    assert listing() == before


def test_it_holds_the_library_and_the_book_and_nothing_else(wheel):
    paths = (PROJECT / "protox_lib").rglob("*")
    library = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    expected = {path.relative_to(PROJECT).as_posix() for path in library}
    expected |= {f"protox_lib/book_source/{name}" for name in book_files()}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_import_and_help_load_no_heavy_library(environment, installed):
    for arguments in ("-c", "import protox_lib"), (environment / "bin/protox", "--help"):
        lines = installed("python", "-X", "importtime", *arguments).splitlines()
        modules = {line.split("|")[-1].strip() for line in lines}
        assert "protox_lib" in modules and not modules & {"torch", "numpy", "cv2", "sphinx"}


def test_extras_are_known_without_a_pyproject(installed):
    code = """from protox_lib.runtime.extras import installed, missing_extra
print(installed("book"), missing_extra("formats", "This"))"""
    printed = installed("python", "-c", code)
    assert printed.startswith("True") and "h5py" in printed and "jupyter" not in printed


def test_it_writes_the_book_and_builds_a_readers_chapter(environment, installed, tmp_path):
    installed("protox", "book", "my book", "--no-build")
    folder = tmp_path / "my book"
    code = """import protox_lib as px
print(px.__file__)
explainer = px.load_explainer("pong", method="protox-compact")
explainer.explain(explainer.prototype_states[0])"""
    cells = [new_markdown_cell("# Mine"), new_code_cell(code)]
    notebook = new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
    nbformat.write(notebook, folder / "book/mine.ipynb")
    (folder / "_toc.yml").write_text("format: jb-book\nroot: book/mine\n")

    assert "Kept your version of _toc.yml" in installed("protox", "book", "my book")
    page = (folder / "_build/html/book/mine.html").read_text()
    assert str(environment) in page and "data:image/" in page
