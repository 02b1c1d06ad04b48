"""Explain a game-playing agent by prototypes: recorded moments that the present one resembles.

The names here are the stable interface. They load on first use, so that importing is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
