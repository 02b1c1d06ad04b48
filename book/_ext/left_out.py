"""Build the book without an extra such as Mario, and say what is left out.

A cell tagged ``needs-mario`` is dropped, and a note takes its place. A cell tagged ``uses-mario``
copes by itself: it stays, under a note. The same goes for any other extra.
"""

from functools import cache
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.errors import ConfigError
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


def parse(name: str, text: str) -> NotebookNode:
    try:
        return nbformat.reads(text, 4)
    except (ValueError, nbformat.ValidationError) as error:
        raise ConfigError(f"{name}.ipynb is damaged ({error}). Restore it from a copy.") from error


def shortened_chapters(app: Sphinx) -> dict[str, list[str]]:
    """For each absent extra, the chapters that do without it."""
    found: dict[str, list[str]] = {}
    for entry in app.config.external_site_map:  # in the order of the table of contents
        name = entry.removesuffix(".ipynb")
        if (path := Path(app.srcdir, f"{name}.ipynb")).is_file():
            for extra in absent(parse(name, path.read_text(encoding="utf-8"))):
                found.setdefault(extra, []).append(name)
    return found


def edit_page(app: Sphinx, name: str, source: list[str]) -> None:
    if str(app.env.doc2path(name)).endswith(".ipynb"):
        if absent(notebook := parse(name, source[0])):
            leave_out(notebook)
            source[0] = nbformat.writes(notebook)
    elif name == app.config.root_doc:
        for extra, chapters in shortened_chapters(app).items():
            links = "; ".join(f"[](/{chapter}.ipynb)" for chapter in chapters)
            text = f"{extra.title()} is left out of these chapters: {links}."
            source[0] += f"\n\n{note(extra, text)}\n"


def report(app: Sphinx, error: Exception | None) -> None:
    for extra, chapters in ({} if error else shortened_chapters(app)).items():
        names = ", ".join(Path(chapter).name for chapter in chapters)
        logging.getLogger(__name__).info(
            f"Built without the {extra!r} extra. Its parts are left out of: {names}."
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", edit_page)
    app.connect("build-finished", report)
    return {"parallel_read_safe": True}
