"""Run the chapters side by side, one thread each, and fill the cache that MyST-NB then reads.

The models are too small to keep several threads busy. One thread also makes a chapter's numbers
the same however many cores there are.
"""

import os
import time
import traceback
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import psutil
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn, JupyterCacheAbstract
from jupyter_cache.executors.utils import single_nb_execution
from myst_nb.core.read import create_nb_reader
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.errors import ConfigError
from sphinx.util import logging

from protox_lib.runtime.memory import keep_freed_memory

CHAPTER_BYTES = 3 * 2**30  # the most memory that a chapter may take
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
logger = logging.getLogger(__name__)


def job_count() -> int:
    """As many chapters at once as there are cores and memory for, or ``PROTOX_BOOK_JOBS``."""
    if asked := os.environ.get("PROTOX_BOOK_JOBS"):
        if not asked.isdecimal() or int(asked) == 0:
            raise ConfigError(f"PROTOX_BOOK_JOBS cannot be {asked!r}. Give a number from 1 up.")
        return int(asked)
    return max(1, min(joblib.cpu_count(), psutil.virtual_memory().available // CHAPTER_BYTES))


def read_notebook(app: Sphinx, name: str) -> NotebookNode | None:
    """A page as MyST-NB will see it, after every extension's edits. None if it is plain text."""
    path = str(app.env.doc2path(name))
    source = [Path(path).read_text(encoding="utf-8")]
    app.emit("source-read", name, source)
    reader = create_nb_reader(path, app.env.myst_config, app.env.mystnb_config, source[0])
    return reader.read(source[0]) if reader else None


def is_cached(cache: JupyterCacheAbstract, notebook: NotebookNode) -> bool:
    """A failed run is kept for its own build only, so that MyST-NB does not repeat it there."""
    try:
        return not cache.match_cache_notebook(notebook).data.get("failure")
    except KeyError:
        return False


def execute(chapter: tuple[str, NotebookNode], timeout: int) -> CacheBundleIn:
    name, notebook = chapter
    start = time.monotonic()
    with TemporaryDirectory() as folder:
        try:
            error = single_nb_execution(notebook, folder, timeout, allow_errors=False).err
            failure = error and f"{type(error).__name__}: {error}"
        except Exception:  # a kernel that died, or never started
            failure = traceback.format_exc()
    data = {"execution_seconds": time.monotonic() - start, "failure": failure}
    return CacheBundleIn(notebook, name, data=data)


def run_chapters(app: Sphinx, env: BuildEnvironment, names: list[str]) -> None:
    config = env.mystnb_config
    if config.execution_mode != "cache":
        return
    cache = get_cache(config.execution_cache_path)
    notebooks = {name: read_notebook(app, name) for name in names}
    due = [(name, nb) for name, nb in notebooks.items() if nb and not is_cached(cache, nb)]
    if not due:
        return
    jobs = min(job_count(), len(due))
    logger.info(f"Running {len(due)} notebooks, {jobs} at a time")
    os.environ.update(ONE_THREAD)  # for the kernels, which do the work; our threads only wait
    keep_freed_memory()
    with ThreadPool(jobs) as pool:
        runs = pool.imap_unordered(partial(execute, timeout=config.execution_timeout), due)
        for number, run in enumerate(runs, start=1):
            cache.cache_notebook_bundle(run, check_validity=False, overwrite=True)
            logger.info(f"[{number}/{len(due)}] {run.uri}: {run.data['execution_seconds']:.0f} s")
            if run.data["failure"]:
                logger.warning(f"the notebook failed. {run.data['failure']}", location=run.uri)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("env-before-read-docs", run_chapters)
    return {"parallel_read_safe": True}
