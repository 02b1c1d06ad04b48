"""The sizes of a probing study."""

from dataclasses import dataclass

from protox_lib.encoders.conv import LAYERS
from protox_lib.encoders.loop import Schedule
from protox_lib.runtime.errors import ProtoxError


@dataclass(frozen=True)
class ProbingConfig:
    """The defaults are the paper's, but for the number of epochs, which it does not give.

    Attributes:
        size: Height and width of a frame.
        width: Channels of the encoder's first layer.
        held_out_frames: Half for validation and half for the test.
        batch_size: Samples in a batch. An epoch draws one sample for each training frame.
    """

    size: int = 128
    width: int = 32
    train_frames: int = 10_000
    held_out_frames: int = 2000
    epochs: int = 50
    batch_size: int = 64
    learning_rate: float = 1e-3
    anneal: bool = False

    def __post_init__(self) -> None:
        if self.size % 2**LAYERS:
            raise ProtoxError(
                f"Frames of size {self.size} cannot be halved {LAYERS} times. Give probing.size "
                f"a multiple of {2**LAYERS}."
            )

    @property
    def schedule(self) -> Schedule:
        """The same for every objective."""
        updates = max(1, self.train_frames // self.batch_size)
        return Schedule(self.epochs, updates, self.batch_size, self.learning_rate, self.anneal)
