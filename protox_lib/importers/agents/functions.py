"""Agents that are Python functions, named as ``module:function``."""

import hashlib
import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from protox_lib.agents.policy import View
from protox_lib.importers.agents.choices import as_scores
from protox_lib.importers.agents.memory import Mind
from protox_lib.runtime.errors import ProtoxError, describe

_imported: dict[str, str] = {}  # the digest of each module when it was last imported


@dataclass(frozen=True)
class Function:
    """Where a function is. It pickles as that address, so another process imports it afresh."""

    folder: Path
    module: str
    name: str

    @classmethod
    def parse(cls, spec: str) -> "Function | None":
        """Read ``module:function`` or ``path/to/file.py:function``. None for anything else."""
        module, _, name = spec.rpartition(":")
        if not re.fullmatch(r"[\w.]+", name):
            return None
        if module.endswith(".py"):
            return cls(Path(module).expanduser().resolve().parent, Path(module).stem, name)
        return cls(Path.cwd(), module, name) if re.fullmatch(r"\w[\w.-]*", module) else None

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    def _extend_path(self) -> None:
        if str(self.folder) not in sys.path:
            sys.path.insert(0, str(self.folder))

    def digest(self) -> str:
        """A hash of the module's source file."""
        self._extend_path()
        importlib.invalidate_caches()
        try:
            found = importlib.util.find_spec(self.module)
        except (ImportError, ValueError):
            found = None
        if found is None or not Path(found.origin or "").is_file():
            raise ProtoxError(
                f"There is no module {self.module!r} in {self.folder} or among the installed "
                "packages. Work in the folder that holds it, or give path/to/file.py:function."
            )
        return hashlib.sha256(Path(found.origin or "").read_bytes()).hexdigest()

    def refresh(self) -> None:
        """Forget the module if it has been edited since its import, as happens in a notebook."""
        digest = self.digest()
        if _imported.get(self.module, digest) != digest:
            sys.modules.pop(self.module, None)
        _imported[self.module] = digest

    def load(self) -> Callable[[np.ndarray], Any]:
        """Import the function."""
        self._extend_path()
        try:
            module = importlib.import_module(self.module)
        except Exception as error:
            raise ProtoxError(
                f"Importing {self.module} failed with {describe(error)}. Mend the module, or "
                "install what it needs."
            ) from error
        function: Any = module
        for name in self.name.split("."):  # a method is object.method
            function = getattr(function, name, None)
        if not callable(function):
            raise ProtoxError(
                f"{module.__file__} has no function {self.name!r}. After the colon, name a "
                "function that takes an observation and returns an action."
            )
        return function


@dataclass(frozen=True)
class FunctionPolicy:
    """Calls a function on one state at a time. A stack of one frame loses its first axis."""

    function: Function
    view: View
    actions: int
    scale: bool

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions)."""
        act = self.function.load()
        return np.array([self._ask(act, state) for state in states])

    def begin(self) -> Mind:
        """For a function with a memory: call it, to get one episode's function."""
        start: Callable[..., Any] = self.function.load()
        remedy = "With --agent-memory, it must take nothing and return one episode's function."
        try:
            act = start()
        except Exception as error:
            raise ProtoxError(f"{self.function} failed with {describe(error)}. {remedy}") from error
        if not callable(act):
            raise ProtoxError(f"{self.function} returned a {type(act).__name__}. {remedy}")
        return partial(self._ask, act)

    def _ask(self, act: Callable[[np.ndarray], Any], state: np.ndarray) -> np.ndarray:
        seen = state[0] if len(state) == 1 else state
        seen = seen.astype(np.float32) / 255 if self.scale else seen.copy()
        try:
            answer = act(seen)
        except Exception as error:
            takes_nothing = isinstance(error, TypeError) and "takes 0 positional" in str(error)
            raise ProtoxError(
                f"{self.function} failed with {describe(error)}. It was given one "
                f"{seen.dtype} array of shape {seen.shape}. If it expects something else, "
                "choose that with --agent-wrappers."
                + " If it returns each episode's function, pass --agent-memory."
                * takes_nothing
            ) from error
        return as_scores(answer, self.actions)
