"""Policies, the experts and their training, and the recording of their play."""

from typing import Any

import lazy_loader

import protox_lib

_own, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    # The book offers this name here. Its code is among the importers, which the core never needs.
    return protox_lib.importers.AgentOptions if name == "AgentOptions" else _own(name)
