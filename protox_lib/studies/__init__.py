"""The jobs behind the shipped files. Only ``protox reproduce`` needs them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
