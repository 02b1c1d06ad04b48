"""Where frames live: each once, as uint8, in memory or mapped from disk."""

import contextlib
import math
import mmap
import tempfile
import typing
from collections.abc import Iterable

import cv2
import numpy as np

from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import scratch_folder

IN_MEMORY_BYTES = 400_000_000  # a larger store is mapped from a scratch file
QUICK = (".png", cv2.IMWRITE_PNG_COMPRESSION, 1)
SMALL = (".webp", cv2.IMWRITE_WEBP_QUALITY, 101)  # a quality above 100 means lossless
LOSSY = (".webp", cv2.IMWRITE_WEBP_QUALITY, 75)
WEBP_SIDE = 16_383  # the most pixels that the format allows


class Frames(typing.Protocol):
    """Anything that gives frames for an array of indices, as a NumPy array does."""

    def __len__(self) -> int: ...

    def __getitem__(self, indices: np.ndarray, /) -> np.ndarray: ...


class FrameStore:
    """``count`` uint8 frames of one shape, written in pieces and read in any order."""

    def __init__(self, count: int, shape: tuple[int, ...]) -> None:
        self._frame_bytes, self._read = math.prod(shape), 0
        self._map: mmap.mmap | None = None
        if count * self._frame_bytes <= IN_MEMORY_BYTES:
            self._array = np.empty((count, *shape), np.uint8)
            return
        # It has no name, so it disappears with the process however that ends.
        self._file = tempfile.TemporaryFile(dir=scratch_folder(), buffering=0)  # noqa: SIM115
        self._file.truncate(count * self._frame_bytes)
        self._map = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        self._array = np.frombuffer(self._map, np.uint8).reshape(count, *shape)

    def write(self, start: int, frames: np.ndarray) -> None:
        """Store ``frames``, (n, *shape), from position ``start`` on."""
        if self._map is None:
            self._array[start : start + len(frames)] = frames
            return
        try:  # through the file: a full disk is then an error, where the map would crash
            self._file.seek(start * self._frame_bytes)
            left = memoryview(frames.tobytes())
            while left:
                left = left[self._file.write(left) :]
        except OSError as error:
            raise ProtoxError(
                f"Could not store frames in {scratch_folder()}: {error.strerror}. Free some space, "
                "or set PROTOX_CACHE to a folder on a larger disk, then repeat the command."
            ) from error

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        frames = self._array[indices]
        self._read += frames.nbytes
        if self._map is not None and self._read > IN_MEMORY_BYTES // 8:
            self._read = 0
            with contextlib.suppress(AttributeError):  # Windows has no madvise
                self._map.madvise(mmap.MADV_DONTNEED)  # hand the pages back to the system's cache
        return frames


class PackedPictures:
    """RGB pictures kept as PNG or WebP, and unpacked one at a time.

    Attributes:
        data: All the files end to end, uint8.
        ends: Where each of them ends in ``data``.
    """

    def __init__(self, data: np.ndarray, ends: np.ndarray) -> None:
        self.data, self.ends = data, ends

    @classmethod
    def pack(
        cls, pictures: Iterable[np.ndarray], *, small: bool = False, lossy: bool = False
    ) -> "PackedPictures":
        """Compress uint8 pictures, (height, width, 3), quickly or ``small``.

        Nothing is lost, unless they may be ``lossy``.
        """

        def packed(picture: np.ndarray) -> np.ndarray:
            webp = (small or lossy) and max(picture.shape) <= WEBP_SIDE
            ending, *options = (LOSSY if lossy else SMALL) if webp else QUICK
            return cv2.imencode(ending, picture, options)[1].ravel()

        files = [packed(picture) for picture in pictures]
        return cls(np.concatenate(files), np.cumsum([len(file) for file in files]))

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        start = self.ends[index - 1] if index else 0
        return np.asarray(cv2.imdecode(self.data[start : self.ends[index]], cv2.IMREAD_COLOR))
