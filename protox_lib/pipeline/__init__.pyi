from .presets import CATCH_GAIFO as CATCH_GAIFO, PAPER as PAPER, get_preset as get_preset
from .probing import shipped_encoder as shipped_encoder
from .recipes import Task as Task
from .shipped import (
    default_agent as default_agent,
    named_agent as named_agent,
    shipped_file as shipped_file,
)
from .tuning import TUNED as TUNED
