"""The optional dependencies: whether an extra is installed, and the command that installs it."""

import platform
import re
import sys
import tomllib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement

from protox_lib.runtime.errors import ProtoxError

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"  # ours only in a checkout
MODULES = {"otter-grader": "otter", "pytest-xdist": "xdist"}  # not named after their packages


def _requirements(extra: str) -> list[Requirement]:
    """What an extra asks for, on any Python. A checkout may be newer than its metadata."""
    if PYPROJECT.is_file():
        project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8")).get("project", {})
        if project.get("name") == "protox-lib":
            return list(map(Requirement, project["optional-dependencies"].get(extra, [])))
    declared = map(Requirement, metadata.requires("protox-lib") or [])
    return [wanted for wanted in declared if f'extra == "{extra}"' in str(wanted.marker)]


def installed(extra: str) -> bool:
    """Whether every package of an extra, such as ``"mario"``, is here in a version that works."""
    requirements = _requirements(extra)
    if not requirements:
        raise ProtoxError(f"protox-lib has no extra called {extra!r}. Check its spelling.")
    try:
        return all(
            wanted.specifier.contains(metadata.version(wanted.name), prereleases=True)
            and find_spec(MODULES.get(wanted.name, wanted.name.replace("-", "_"))) is not None
            for wanted in requirements
        )
    except ImportError:
        return False


def missing_extra(extra: str, purpose: str) -> ProtoxError:
    """The error for an extra that ``purpose``, such as ``"Mario"``, needs and does not find.

    The command names the extra's own packages. So it is right however protox-lib was installed,
    and never asks an index for protox-lib, which is on none.
    """
    requirements = _requirements(extra)
    packages = " ".join(
        f'"{wanted.name}{"".join(f"[{part}]" for part in wanted.extras)}{wanted.specifier}"'
        for wanted in requirements
    )
    needs = f"protox-lib's {extra!r} extra"
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    if least := re.search(r'python_version >= "(\d+)\.(\d+)"', str(requirements)):
        needs = f"Python {least[1]}.{least[2]} or later and {needs}"
        if sys.version_info < (int(least[1]), int(least[2])):
            return ProtoxError(
                f"{purpose} needs {needs}, and this is Python {platform.python_version()}. "
                f"Install protox-lib under a later Python, and there run: pip install {packages}"
            )
    return ProtoxError(f"{purpose} needs {needs}. Run: {python} -m pip install {packages}")
