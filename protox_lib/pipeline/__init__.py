"""What a user's run does: presets, stages, the run's folder, and the run itself."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
