"""Experiments on the agent itself: change its screen, and see what it does. Nothing is drawn."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
