"""The files that an agent's code depends on, so that a run notices when one of them changes."""

import ast
import functools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from protox_lib.games.still import Still
from protox_lib.importers.agents.functions import FunctionPolicy
from protox_lib.importers.agents.imports import is_installed
from protox_lib.runtime.errors import ProtoxError

WEIGHTS = (".npy", ".npz", ".pt", ".pth", ".pkl", ".zip", ".safetensors", ".onnx", ".h5", ".keras")
# Libraries read their settings and caches from the system's folders and from hidden ones.
ELSEWHERE = re.compile(r"^/(proc|sys|etc|usr)/|/\.")

_listeners: list[list[tuple[Path, int]]] = []


@functools.cache  # Python cannot remove a hook, so there is only ever one
def _listen_to_open() -> None:
    def hook(event: str, arguments: tuple) -> None:
        if _listeners and event == "open" and not isinstance(arguments[0], int):
            _listeners[-1].append((Path(os.path.abspath(os.fsdecode(arguments[0]))), arguments[2]))

    sys.addaudithook(hook)


def source_files(policy: FunctionPolicy) -> set[Path]:
    """What an agent reads as it is imported and first asked, and what its code names besides."""
    opened: list[tuple[Path, int]] = []
    noise = np.random.default_rng(0).integers(256, size=(210, 160, 3), dtype=np.uint8)
    _listen_to_open()
    _listeners.append(opened)
    try:
        main = policy.function.imported[2]
        with suppress(ProtoxError):  # it may refuse this screen, but by then it has read its files
            policy.scores(policy.view.observe(Still((noise,), noise.ravel()[:128]), None)[None])
    finally:
        _listeners.pop()
    folder = policy.function.folder
    files, unread = set(), [main]
    for path, _ in opened:
        if path.suffix == ".pyc":
            path = path.parent.with_name(f"{path.name.partition('.')[0]}.py")
        may_be_own = path.is_relative_to(folder) or not ELSEWHERE.search(path.as_posix())
        if path.suffix in WEIGHTS or (may_be_own and not is_installed(path)):
            unread.append(path)
    while unread:
        path = Path(os.path.realpath(unread.pop()))
        if path not in files and os.path.isfile(path) and os.access(path, os.R_OK):
            files.add(path)
            names = _names_in(path) if path.suffix == ".py" else ()
            unread += [base / name for name in names for base in (path.parent, folder, Path.cwd())]
    return files - {path.resolve() for path, flags in opened if flags & (os.O_WRONLY | os.O_CREAT)}


def _names_in(source: Path) -> Iterator[str]:
    """Modules and weights that may be read late in a game, or by compiled code and so unheard."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.Constant) and str(node.value).endswith(WEIGHTS):
                yield str(node.value)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                package = Path(*(getattr(node, "module", None) or "").split("."))
                for module in [package, *(package / a.name.replace(".", "/") for a in node.names)]:
                    yield from (f"{module}.py", f"{module}/__init__.py")
