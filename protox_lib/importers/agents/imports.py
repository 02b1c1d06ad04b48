"""Each agent's own modules, kept apart from any others of the same name."""

import pkgutil
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from protox_lib.runtime.errors import PACKAGE


def is_installed(path: Path) -> bool:
    """Whether a file belongs to Python, to an installed package or to this one."""
    if path.is_relative_to(PACKAGE) or path.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    return "site-packages" in path.parts or "dist-packages" in path.parts


def _is_users(name: str) -> bool:
    """Whether this is an imported top-level module, from a user's own files."""
    spec = None if "." in name else getattr(sys.modules.get(name), "__spec__", None)
    if spec is None or name == "__main__":
        return False
    places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
    return any(not is_installed(Path(place)) for place in places)


def _take_out(packages: set[str]) -> dict[str, ModuleType]:
    names = list(sys.modules) if packages else []
    return {name: sys.modules.pop(name) for name in names if name.partition(".")[0] in packages}


class Imports:
    """The modules that one agent has imported, which Python knows only while the agent runs.

    Python keeps one module of each name. Without this, ``old/agent.py`` and its ``utils.py``
    would be taken for those in ``new/``, and an edited file for the one imported before.
    """

    def __init__(self, folder: Path, module: str) -> None:
        self.path = [str(folder), *sys.path]
        self.modules: dict[str, ModuleType] = {}
        self.names = {found.name for found in pkgutil.iter_modules([str(folder)])}
        self.names |= {path.name for path in folder.glob("*/")} | {module.partition(".")[0]}

    @contextmanager
    def active(self) -> Iterator[None]:
        """Put the agent's modules and search path in place of the program's."""
        hidden = _take_out(set(filter(_is_users, self.names & sys.modules.keys())))
        before, settings = set(sys.modules), (sys.path, sys.dont_write_bytecode)
        sys.modules.update(self.modules)
        # Cached bytecode misses an edit that keeps a file's length, within the same second.
        sys.path, sys.dont_write_bytecode = self.path, True
        try:
            yield
        finally:
            new = sys.modules.keys() - before
            own = {name for name in new if name in self.modules or _is_users(name)}
            self.modules = {n: sys.modules.pop(n) for n in new if n.partition(".")[0] in own}
            self.names.update(self.modules)
            self.path = sys.path
            sys.path, sys.dont_write_bytecode = settings
            sys.modules.update(hidden)
