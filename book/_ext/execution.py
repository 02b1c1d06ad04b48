"""Reuse a chapter's outputs only while the library and the installed packages are unchanged."""

import hashlib
import os
import shutil
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.errors import ExtensionError


def fingerprint() -> str:
    """Hash every file of protox_lib, code and data, and the version of every package."""
    spec = find_spec("protox_lib")
    if spec is None or spec.origin is None:
        raise ExtensionError("protox_lib is not installed here: use `make book` or `protox book`.")
    library = Path(spec.origin).parent
    entries = {f"{package.name}=={package.version}" for package in distributions()}
    for path in library.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            content = hashlib.sha256(path.read_bytes()).hexdigest()
            entries.add(f"{path.relative_to(library)} {content}")
    return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()[:16]


def choose_cache(app: Sphinx, config: Config) -> None:
    """Keep one execution cache, named after the fingerprint."""
    cache = Path(app.outdir).parent / "executed" / fingerprint()
    for other in cache.parent.glob("*"):
        if other != cache:
            shutil.rmtree(other)
    config.nb_execution_cache_path = str(cache)


def reread_every_page(app: Sphinx, env: BuildEnvironment, *changes: set[str]) -> list[str]:
    """Sphinx would skip an unedited page, and with it a stale output or last time's warning."""
    return sorted(env.found_docs)


def setup(app: Sphinx) -> dict[str, bool]:
    # Kernels inherit this. Left alone, plotly guesses a renderer from its surroundings.
    os.environ["PLOTLY_RENDERER"] = "plotly_mimetype"
    os.environ["PROTOX_PROGRESS"] = "0"  # a bar goes to stderr, which would fail its chapter
    app.connect("config-inited", choose_cache)
    app.connect("env-get-outdated", reread_every_page)
    return {"parallel_read_safe": True}
