"""``protox book``."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from protox_lib.runtime.errors import ProtoxError

JUPYTER_BOOK = "from jupyter_book.cli.main import main; main()"  # its script may not be on the PATH


def _build(folder: Path) -> None:
    """As ``make book`` does, on this environment's kernel."""
    site = folder / "_build" / "html"
    shutil.rmtree(site, ignore_errors=True)  # or a page that has left the book would stay
    arguments = ["build", str(folder.absolute()), "--warningiserror", "--keep-going"]
    environment = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
    built = subprocess.run([sys.executable, "-P", "-c", JUPYTER_BOOK, *arguments], env=environment)
    if built.returncode != 0:
        raise ProtoxError(
            "The build failed; the warnings above name the page and the cause. Mend it and repeat "
            "the command: chapters that ran to their end are not run again."
        )
    typer.echo(f"Open {site / 'index.html'} in a browser.")


def book_command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or one that this command wrote.")
    ],
    no_build: Annotated[bool, typer.Option("--no-build", help="Only write the files.")] = False,
    student: Annotated[
        bool, typer.Option("--student", help="Write notebooks without solutions; build nothing.")
    ] = False,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace files that you edited, or that are not ours."),
    ] = False,
) -> None:
    """Write the book's chapters into a folder, run them, and build the pages."""
    from protox_lib.commands.book_files import book_files, student_files, write_files
    from protox_lib.runtime.extras import installed, missing_extra

    build = not (no_build or student)
    if build and not installed("book"):
        raise missing_extra("book", "Building the book")
    files, kind = book_files(), "the book"
    if student:
        files, kind = student_files(files), "the student notebooks"
    kept = write_files(folder, files, kind, overwrite=overwrite)
    typer.echo(f"Wrote {kind} to {folder}.")
    if kept:
        typer.echo(f"Kept your version of {', '.join(kept)}. --overwrite would replace it.")
    if build:
        _build(folder)
