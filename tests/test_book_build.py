"""The real configuration and extensions, on a tiny book with a stand-in for the library."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import protox_lib

PROJECT = Path(__file__).parents[1]
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# The stand-in can be edited, and finds the modules that the extensions import in the real library.
LIBRARY = f"__path__.append({str(PROJECT / 'protox_lib')!r})\n"


@dataclass
class Book:
    root: Path

    @property
    def site(self):
        return self.root / "_build/html"

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def chapters(self, **chapters):
        for name, cells in chapters.items():
            cells = [new_markdown_cell(f"# {name}"), *cells]
            notebook = new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
            self.write(f"book/{name}.ipynb", nbformat.writes(notebook))
        files = "".join(f"- file: book/{name}\n" for name in chapters)
        self.write("_toc.yml", f"format: jb-book\nroot: book/index\nchapters:\n{files}")

    def build(self, **variables):
        command = "from jupyter_book.cli.main import main; main()"
        return subprocess.run(
            [sys.executable, "-c", command, "build", ".", "--warningiserror", "--keep-going"],
            cwd=self.root,
            env=os.environ
            | {"PYTHONPATH": str(self.root), "PROTOX_BOOK_JOBS": "2", "PROTOX_STRICT": "1"}
            | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def page(self, name):
        return (self.site / "book" / f"{name}.html").read_text()


def new_book(root):
    book = Book(root)
    shutil.copy(PROJECT / "_config.yml", root)
    for folder in ("book/_ext", "book/_static"):
        shutil.copytree(PROJECT / folder, root / folder)
    book.write("book/index.md", "# Front page\n")
    book.write("book/references.bib", "")
    book.write("protox_lib/__init__.py", LIBRARY)
    return book


def tagged(source, *tags):
    return new_code_cell(source, metadata={"tags": list(tags)})


def counts_runs(path):
    return new_code_cell(f"with open({str(path)!r}, 'a') as log: log.write('x')")


def meets(me, other):
    """A cell that ends only if another chapter runs at the same time."""
    return new_code_cell(
        f"import os, time\nopen({str(me)!r}, 'w').close()\n"
        f"while not os.path.exists({str(other)!r}): time.sleep(0.01)\n"
        "print('threads', os.environ['OMP_NUM_THREADS'], sep='=')"
    )


@pytest.fixture
def book(tmp_path):
    return new_book(tmp_path)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One sound book, built once without Mario, for the tests that only read it."""
    book = new_book(root := tmp_path_factory.mktemp("book"))
    hide = "import sys; sys.modules['gym_super_mario_bros'] = None"
    book.write("protox_lib/__init__.py", LIBRARY + hide)
    figure = "go.Figure(go.Bar(y=[1, 2]), layout={'title': '</script>'})"
    problems = [tagged("raise Unanswered", "blank"), tagged("secret", "solution")]
    problems += [tagged("mine", "answer"), tagged("secret", "remove-cell")]
    book.chapters(
        whole=[
            meets(root / "a", root / "b"),
            tagged("print('with', 'h5py')", "needs-formats"),
            new_code_cell(f"import plotly.graph_objects as go\n{figure}"),
            new_code_cell(f"{figure}.show()"),
            new_code_cell("import ipywidgets\nipywidgets.IntSlider()"),
            tagged("answer = 2", "solution"),
        ],
        short=[
            meets(root / "b", root / "a"),
            new_markdown_cell("$x^2$"),
            tagged("print('two', 'games')", "uses-mario"),
            new_markdown_cell("He jumps.", metadata={"tags": ["needs-mario"]}),
            tagged("1 / 0", "needs-mario"),
            new_code_cell("print('the', 'end')"),
            tagged("1 / 0", "needs-mario", "remove-cell"),
        ],
        **{"problems/one": problems},
    )
    book.write("book/problems/hidden/one/2a.py", "secret")
    book.write("book/draft.ipynb", (root / "book/whole.ipynb").read_text())  # not in the book
    book.write("book/reference/install.md", "# Installing\n\n## Extras\n")
    with (root / "_toc.yml").open("a") as contents:
        contents.write("- file: book/reference/install\n")
    result = book.build(OMP_NUM_THREADS="7")
    assert result.returncode == 0, result.stdout
    book.write("log.txt", result.stdout)
    return book


def test_scripts_are_stored_once_and_loaded_only_where_needed(built):
    figures, maths = built.page("whole"), built.page("short")
    assert figures.count('class="plotly-figure"') == 2
    assert figures.count(r"\u003c/script>") == 2
    assert figures.count("plotly.min.js") == 1
    assert len(figures) < 200_000
    assert "needs a running kernel" in figures
    assert "MathJax.js" not in figures
    assert "MathJax.js" in maths
    assert "plotly.min.js" not in maths
    assert 'src="http' not in figures + maths
    assert (built.site / "_static/plotly.min.js").exists()
    assert not (built.site / "book/draft.html").exists()


def test_chapters_run_side_by_side_on_one_thread_each(built):
    assert "threads=1" in built.page("whole") and "threads=1" in built.page("short")


def test_without_an_extra_its_cells_are_left_out_and_the_book_says_so(built):
    log, short = (built.root / "log.txt").read_text(), built.page("short")
    assert "Built without the 'mario' extra. Its parts are left out of: short." in log
    assert "two games" in short and "the end" in short and "He jumps" not in short
    assert short.count("Mario is left out of the figures") == 1
    assert short.count("A part of this chapter is left out") == 1
    assert "with h5py" in built.page("whole") and "Built without" not in built.page("whole")
    (listed,) = re.findall("left out of these chapters: (.+)", built.page("index"))
    assert "short.html" in listed and "whole.html" not in listed


def test_notebooks_can_be_downloaded_without_their_solutions(built):
    page = built.page("whole")
    assert "mybinder.org" not in page and "colab.research" not in page and "github.com/" not in page
    assert not (built.root / "_build/colab").exists()
    assert '"../notebooks/whole.ipynb"' in page and '"../notebooks/protox-notebooks.zip"' in page
    student = (built.site / "notebooks/whole.ipynb").read_text()
    assert "h5py" in student and "answer" not in student
    with zipfile.ZipFile(built.site / "notebooks/protox-notebooks.zip") as archive:
        names = [name.removeprefix("protox-notebooks/") for name in archive.namelist()]
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
    assert names == [
        *("index.md", "problems/one.ipynb", "reference/install.md", "short.ipynb", "whole.ipynb")
    ]


def test_the_site_shows_a_problem_set_without_running_it_or_holding_its_solutions(built):
    page, site = built.page("problems/one"), built.site
    assert "Unanswered" in page and ">mine<" not in page and "With solutions" not in page
    assert '"../../notebooks/problems/one.ipynb"' in page
    assert len(json.loads((site / "notebooks/problems/one.ipynb").read_bytes())["cells"]) == 3
    files = [path for path in site.rglob("*") if path.is_file() and "_static" not in path.parts]
    assert [path for path in files if b"secret" in path.read_bytes()] == []


def test_the_fingerprint_follows_the_librarys_code_and_data(book, monkeypatch):
    fingerprint = runpy.run_path(PROJECT / "book/_ext/execution.py")["fingerprint"]
    monkeypatch.setattr(protox_lib.__spec__, "origin", str(book.root / "protox_lib/__init__.py"))
    seen = [fingerprint()]
    for name, text in [("__pycache__/a.pyc", ""), ("data", "old"), ("data", "new"), ("a.py", "")]:
        book.write(f"protox_lib/{name}", text)
        seen.append(fingerprint())
    assert seen[0] == seen[1] and len(set(seen)) == 4


def test_doubts_warn_a_reader_and_fail_a_strict_build_from_the_cache(book):
    runs = book.root / "runs.txt"
    book.chapters(
        one=[
            new_code_cell("import sys; print('noise', file=sys.stderr)"),
            tagged("assert 1 + 1 == 3, 'a false claim'", "remove-cell"),
            new_code_cell("print('the', 'end')"),
            counts_runs(runs),
        ]
    )
    for strict, library, count in ("", "old", 1), ("1", "old", 1), ("", "new", 2):
        book.write("protox_lib/pretrained/weights", library)
        result = book.build(PROTOX_STRICT=strict)
        assert (result.returncode != 0) == bool(strict), result.stdout
        assert "cell 2 wrote to stderr" in result.stdout
        assert "cell 3 raised AssertionError" in result.stdout and "a false claim" in result.stdout
        assert "the end" in book.page("one") and "a false claim" not in book.page("one")
        assert len(runs.read_text()) == count  # only a changed library runs the chapter again


def test_failed_chapter_fails_a_readers_build_and_runs_once_in_each(book):
    runs = book.root / "runs.txt"
    book.chapters(
        one=[new_code_cell("assert 1 + 1 == 3, 'a false claim'")],
        two=[counts_runs(runs), new_code_cell("import os; os._exit(1)")],
        three=[tagged("1 / 0", "raises-exception"), tagged("pass", "skip-execution")],
    )
    for expected in "x", "xx":
        result = book.build(PROTOX_STRICT="")
        assert result.returncode != 0
        assert "cell 2 raised AssertionError" in result.stdout and "a false claim" in result.stdout
        assert re.search("two.ipynb.*the notebook failed", result.stdout)
        assert re.search("three.ipynb.*WARNING: cell 2 raised ZeroDivisionError", result.stdout)
        assert re.search("three.ipynb.*WARNING: cell 3 was not run", result.stdout)
        assert runs.read_text() == expected


def test_one_setting_adds_the_launch_buttons(book):
    book.chapters(one=[new_code_cell("blank = 1"), tagged("answer = 2", "solution")])
    config = (book.root / "_config.yml").read_text()
    book.write("_config.yml", config.replace('url: ""', "url: https://github.com/OWNER/NAME"))
    result = book.build()
    assert result.returncode == 0, result.stdout
    page = book.page("one")
    assert "mybinder.org/v2/gh/OWNER/NAME/main?urlpath=lab/tree/notebooks/one.ipynb" in page
    assert "colab.research.google.com/github/OWNER/NAME/blob/colab/one.ipynb" in page
    colab = json.loads((book.root / "_build/colab/one.ipynb").read_text())
    nbformat.validate(colab)
    install, *rest = colab["cells"]
    assert re.search("%pip install .* @ git.https://github.com/OWNER/NAME@main", install["source"])
    assert rest == json.loads((book.site / "notebooks/one.ipynb").read_text())["cells"]

    book.write("_config.yml", config.replace('url: ""', "url: OWNER/NAME"))
    result = book.build()
    assert result.returncode != 0 and "repository.url in _config.yml cannot be" in result.stdout
