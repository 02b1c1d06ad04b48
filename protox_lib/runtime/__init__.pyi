from .checkpoints import Checkpoint as Checkpoint
from .extras import installed as installed
from .training import adam as adam, anneal as anneal, batches as batches, take_step as take_step
