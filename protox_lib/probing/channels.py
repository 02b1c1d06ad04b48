"""Feature maps: where on the frame each channel of a convolution responds."""

import numpy as np
import torch

from protox_lib.encoders.conv import LAYERS, ConvEncoder
from protox_lib.runtime.devices import device_of
from protox_lib.runtime.errors import ProtoxError


@torch.no_grad()
def feature_maps(encoder: ConvEncoder, states: np.ndarray, layer: int = LAYERS) -> np.ndarray:
    """The output of convolution 1, 2, 3 or 4 after its ReLU, (frames, channels, side, side)."""
    if layer not in range(1, LAYERS + 1):
        raise ProtoxError(f"The encoder has no layer {layer}. Choose one from 1 to {LAYERS}.")
    pixels = encoder.normalise(torch.tensor(states, device=device_of(encoder)))
    return encoder.convolutions[: 2 * layer](pixels).cpu().numpy()


def tracking(maps: np.ndarray, places: np.ndarray, axis: str) -> np.ndarray:
    """How each channel's peak above its mean map moves with an object: correlations (channels,).

    Args:
        maps: (frames, channels, side, side).
        places: The object's position in each frame, NaN where it is absent.
        axis: ``"y"`` compares it with the peak's row, and ``"x"`` with its column.
    """
    if axis not in ("x", "y"):
        raise ProtoxError(f"There is no axis {axis!r}. Give 'x' or 'y'.")
    maps, places = maps[~np.isnan(places)], places[~np.isnan(places)]
    maps = maps - maps.mean(axis=0)  # or the scenery would hold every peak in one place
    rows, columns = np.divmod(maps.reshape(*maps.shape[:2], -1).argmax(axis=2), maps.shape[3])
    peaks = rows if axis == "y" else columns
    peaks, places = peaks - peaks.mean(axis=0), places - places.mean()
    spread = np.linalg.norm(peaks, axis=0) * np.linalg.norm(places)
    return places @ peaks / spread.clip(1e-12)  # a peak that never moves gets 0
