"""Pickles, and PyTorch's files, which are pickles too. Both are loaded whole."""

import io
import pickle
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import joblib

from protox_lib.importers.recordings.safety import MAX_PICKLE_BYTES, check_bytes


class _Absent:
    """Stands in for a class of the user's script. It keeps the attributes, or a tuple's values."""

    def __new__(cls, *values: Any) -> Any:
        return (values[0] if len(values) == 1 else values) if values else super().__new__(cls)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == "joblib.numpy_pickle":
            raise _FromJoblib
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            return _Absent


class _FromJoblib(Exception):
    """``joblib.dump`` puts raw arrays in the midst of a pickle."""


def one(file: IO[bytes]) -> Any:
    """The next dump in a file."""
    start = file.tell()
    try:
        return _Unpickler(file, encoding="latin1").load()  # for Python 2's arrays
    except _FromJoblib:
        file.seek(start)
        return joblib.load(file)


def load(name: str, start: Callable[[], Any], read: Callable[..., Any]) -> Any:
    """What ``read`` gives, or a list if one dump follows another."""
    with start() as file:  # a small compressed file may unpack to more than the memory holds
        while not isinstance(file, io.BufferedReader) and file.read(1_000_000):
            check_bytes(file.tell(), f"{name}, decompressed,", MAX_PICKLE_BYTES)
    with io.BufferedReader(start()) as file:
        found = [read(file)]
        while file.peek(1):
            found.append(read(file))
    return found[0] if len(found) == 1 else found


def tensors(path: Path, trusted: bool) -> Any:
    """What ``torch.save`` wrote. None if it is not trusted and holds more than tensors."""
    import torch

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_bytes(size, str(path), MAX_PICKLE_BYTES)
    try:
        return torch.load(path, map_location="cpu", weights_only=not trusted)
    except pickle.UnpicklingError:
        if trusted:
            raise
        return None
