"""The library's own code on a page, so that what a chapter shows is what runs."""

import inspect
import textwrap
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class Source:
    """Python code that a notebook shows highlighted."""

    code: str

    def _repr_markdown_(self) -> str:
        return f"````python\n{self.code}````"

    def __repr__(self) -> str:
        return self.code


def show_source(*definitions: Any) -> Source:
    """The source of some functions, methods or classes."""
    return Source("\n\n".join(textwrap.dedent(inspect.getsource(each)) for each in definitions))
