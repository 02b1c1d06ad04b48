"""Supervise Thyself: what an encoder that learned from random play knows about the game."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
