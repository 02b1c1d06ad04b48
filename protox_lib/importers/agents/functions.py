"""Agents that are Python code, named as ``module:function``."""

import functools
import importlib
import re
import uuid
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from protox_lib.agents.policy import View
from protox_lib.importers.agents.gym_agents import begin
from protox_lib.importers.agents.imports import Imports
from protox_lib.importers.agents.memory import Scorer
from protox_lib.runtime.errors import USER_ERRORS, ProtoxError, describe


@dataclass(frozen=True)
class Function:
    """Where a function is. It pickles as that address, so another process imports it afresh.

    Attributes:
        by_path: The module must be the file of its name in ``folder``, not an installed one.
        token: Tells a process whether it has imported this very agent, or one before an edit.
    """

    folder: Path
    module: str
    name: str
    by_path: bool
    token: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def parse(cls, spec: str) -> "Function | None":
        """Read ``module:function`` or ``path/to/file.py:function``. None for anything else."""
        module, _, name = spec.rpartition(":")
        if not re.fullmatch(r"[\w.]+", name):
            return None
        if module.endswith(".py"):
            file = Path(module).expanduser().resolve()
            return cls(file.parent, file.stem, name, True) if file.is_file() else None
        return cls(Path.cwd(), module, name, False) if re.fullmatch(r"\w[\w.-]*", module) else None

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    def __reduce__(self) -> tuple:
        return Function, astuple(self)

    @functools.cached_property
    def imported(self) -> tuple[Any, Imports, Path]:
        """The function or model, the modules among which it runs, and its own module's file."""
        return _import(self)


@functools.lru_cache(maxsize=2)  # a worker is sent the same agent for each wave of episodes
def _import(function: Function) -> tuple[Any, Imports, Path]:
    imports = Imports(function.folder, function.module)
    importlib.invalidate_caches()
    try:
        with imports.active():
            agent: Any = importlib.import_module(function.module)
            file = Path(getattr(agent, "__file__", None) or function.module)
            for name in function.name.split("."):  # a method is object.method
                agent = getattr(agent, name, None)
    except USER_ERRORS as error:
        absent = error.name if isinstance(error, ModuleNotFoundError) else None
        if absent and f"{function.module}.".startswith(f"{absent}."):
            raise ProtoxError(
                f"There is no module {function.module!r} in {function.folder} or among the "
                "installed packages. Work in its folder, or give path/to/file.py:function."
            ) from error
        raise ProtoxError(
            f"Importing {function.module} failed with {describe(error)}. Mend the module, or "
            'install what it needs. A script\'s own work goes under if __name__ == "__main__".'
        ) from error
    if function.by_path and file != function.folder / f"{function.module}.py":
        raise ProtoxError(f"The name {function.module} is taken by {file}. Rename your file.")
    if not (callable(agent) or hasattr(agent, "predict")):
        raise ProtoxError(
            f"{file} has no function {function.name!r}. After the colon, name a function that "
            "takes an observation and returns an action."
        )
    # What can be called is called: the partial hides any predict method that it has besides.
    return functools.partial(agent) if callable(agent) else agent, imports, file


@dataclass(frozen=True)
class FunctionPolicy:
    """Asks a function about one state at a time. A stack of one frame loses its first axis."""

    function: Function
    view: View
    space: spaces.Space
    scale: bool
    memory: bool

    def scores(self, states: np.ndarray) -> np.ndarray:
        """Logits (batch, actions)."""
        return np.array(list(map(self.begin(), states)))

    def begin(self) -> Scorer:
        """One episode's function from a state of the view to scores."""
        agent, imports, _ = self.function.imported
        with imports.active():
            ask = begin(agent, self.space, memory=self.memory)

        def score(state: np.ndarray) -> np.ndarray:
            seen = state[0] if len(state) == 1 else state
            with imports.active():
                return ask(seen.astype(np.float32) / 255 if self.scale else seen.copy())

        return score
