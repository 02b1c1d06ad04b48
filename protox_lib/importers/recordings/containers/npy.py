"""NumPy's arrays, streamed: ``numpy.load`` would hold all of a compressed one in memory."""

import math
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from protox_lib.importers.recordings.rows import Rows, rows_in_piece
from protox_lib.importers.recordings.safety import check_bytes

SEVERAL = "if several arrays were saved into it, use numpy.savez"


def array(name: str, start: Callable[[], IO[bytes]]) -> Any:
    """``Rows``, or a single value. None for an array of objects, which is a pickle."""
    with start() as file:
        old = npy.read_magic(file) == (1, 0)
        header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran_order, dtype = header(file)
        offset = file.tell()
    if dtype.hasobject:
        return None

    def pieces() -> Iterator[np.ndarray]:
        length, row_bytes = (shape or (1,))[0], math.prod(shape[1:]) * dtype.itemsize
        count = max(1, length) if fortran_order else rows_in_piece(shape, dtype)
        check_bytes(count * row_bytes, repr(name))
        with start() as file:
            file.read(offset)
            for at in range(0, length, count):
                rows = min(count, length - at)
                if len(data := file.read(rows * row_bytes)) < rows * row_bytes:
                    raise EOFError(f"{name!r} is shorter than its shape {shape} says")
                values = np.frombuffer(data, dtype)
                yield values.reshape(rows, *shape[1:], order="F" if fortran_order else "C")
            if file.read(1):  # this also makes a zip file test its checksum
                raise EOFError(f"{name!r} is longer than its shape {shape} says; {SEVERAL}")

    return Rows(name, shape, dtype, pieces) if shape else next(pieces())[0]


def objects(file: IO[bytes]) -> np.ndarray:
    """An array of objects."""
    return npy.read_array(file, allow_pickle=True)
