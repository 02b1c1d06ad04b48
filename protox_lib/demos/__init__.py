"""Demonstrations: what the explainer sees, how it is stored, replayed and read."""

from typing import Any

import lazy_loader

import protox_lib

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    # The book offers this name here. Its code is among the importers, which the core never needs.
    return protox_lib.importers.read_demos if name == "read_demos" else _own(name)
