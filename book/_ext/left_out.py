"""Build the book without an extra such as Mario, and say what is left out.

A cell tagged ``needs-mario`` is dropped, and a note takes its place. A cell tagged ``uses-mario``
copes by itself: it stays, under a note. The same goes for any other extra.
"""

from functools import cache
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.util import logging

from protox_lib.runtime.extras import installed

NOTES = {
    "needs": "A part of this chapter is left out here.",
    "uses": "{name} is left out of the figures that follow, though the text describes it.",
}
is_installed = cache(installed)


def lacks(cell: NotebookNode, verb: str) -> list[str]:
    """The absent extras that a cell's tags name."""
    tags = [tag.partition("-") for tag in cell.metadata.get("tags", [])]
    return [extra for word, _, extra in tags if word == verb and not is_installed(extra)]


def absent(notebook: NotebookNode) -> set[str]:
    return {extra for cell in notebook.cells for verb in NOTES for extra in lacks(cell, verb)}


def note(extra: str, text: str) -> str:
    how = f"It needs the `{extra}` [extra](/book/reference/install.md#extras)."
    return f":::{{admonition}} Built without {extra.title()}\n:class: warning\n{text} {how}\n:::"


def leave_out(notebook: NotebookNode) -> None:
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        hidden = "remove-cell" in cell.metadata.get("tags", [])
        for verb, text in NOTES.items():
            for extra in [] if hidden else lacks(cell, verb):
                source = note(extra, text.format(name=extra.title()))
                if not cells or cells[-1].source != source:  # one note for a run of cells
                    cells.append(nbformat.v4.new_markdown_cell(source))
        if not lacks(cell, "needs"):
            cells.append(cell)
    notebook.cells = cells


def shortened_chapters(app: Sphinx) -> dict[str, list[str]]:
    """For each absent extra, the chapters that do without it."""
    found: dict[str, list[str]] = {}
    for name in app.config.external_site_map:  # in the order of the table of contents
        path = Path(app.srcdir, f"{name}.ipynb")
        for extra in absent(nbformat.read(path, 4)) if path.is_file() else ():
            found.setdefault(extra, []).append(name)
    return found


def edit_page(app: Sphinx, name: str, source: list[str]) -> None:
    if name == app.config.root_doc:
        for extra, chapters in shortened_chapters(app).items():
            links = "; ".join(f"[](/{chapter}.ipynb)" for chapter in chapters)
            text = f"{extra.title()} is left out of these chapters: {links}."
            source[0] += f"\n\n{note(extra, text)}\n"
    elif str(app.env.doc2path(name)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], 4)
        if absent(notebook):
            leave_out(notebook)
            source[0] = nbformat.writes(notebook)


def report(app: Sphinx, error: Exception | None) -> None:
    for extra, chapters in shortened_chapters(app).items():
        names = ", ".join(Path(chapter).name for chapter in chapters)
        logging.getLogger(__name__).info(
            f"Built without the {extra!r} extra. Its parts are left out of: {names}."
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", edit_page)
    app.connect("build-finished", report)
    return {"parallel_read_safe": True}
