"""Find the image file that a row of a table means."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from protox_lib.importers.recordings.actions import as_number
from protox_lib.importers.recordings.images import find_file
from protox_lib.importers.recordings.names import listing, natural
from protox_lib.importers.recordings.safety import inside
from protox_lib.runtime.errors import ProtoxError


def files_under(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files with these endings, in natural order. Hidden files and links to folders are not."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        wanted = (name for name in names if name.lower().endswith(suffixes))
        found += [Path(parent, name) for name in wanted if not name.startswith(".")]
    return sorted(found, key=lambda path: natural(str(path)))


def numbers_in(text: str) -> list[int]:
    """The numbers in a name: ``ep2/frame_007`` has 2 and 7."""
    return [int(digits) for digits in re.findall(r"\d+", text)]


def whole_number(cell: str) -> int | None:
    """The count in ``12``, ``12.0`` or ``1,200``. None for anything else."""
    if re.fullmatch(r"\d+|\d{1,3}([,\s']\d{3})+", cell):
        return int(re.sub(r"\D", "", cell))  # a float would round a timestamp
    number = as_number(cell)
    return int(number) if number is not None and number.is_integer() else None


def _folded(name: str) -> str:
    """Systems differ in letter case, in slashes, and in how they store accents."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


class Gallery:
    """The images that go with a table, looked up by path, name or number."""

    def __init__(self, folder: Path, table: Path, images: list[Path]) -> None:
        self.folder, self._home = folder, table.parent.relative_to(folder)
        self._known: dict[tuple[object, object], list[Path]] = defaultdict(list)
        for path in images:
            relative = _folded(path.relative_to(folder).as_posix())
            name, bare = relative.rpartition("/")[2], relative.rpartition(".")[0]
            keys = {relative, bare, name, name.rpartition(".")[0], *numbers_in(path.stem)[-1:]}
            episodes = {None, _folded(path.parent.name), *numbers_in(bare)[-2:-1]}
            for key in keys:
                for episode in episodes:
                    self._known[key, episode].append(path)

    def find(self, cell: str, episode: str) -> Path | None:
        """The image that ``cell`` names, or None. ``episode`` decides between namesakes."""
        number, written = whole_number(cell), self._home / cell.replace("\\", "/")
        key = number if number is not None and (number, None) in self._known else _folded(cell)
        found = self._known.get((key, None), [])
        if len(found) > 1:
            own = (self._known.get((key, x), []) for x in (episode, *numbers_in(episode)[-1:]))
            exact = (x for x in found if self.folder / written in (x, x.with_suffix("")))
            found = next(filter(None, own), []) or list(exact) or found
        if len(found) > 1:
            names = [path.relative_to(self.folder).as_posix() for path in found]
            raise ProtoxError(
                f"The frame {cell!r} could be any of {listing(names, 3)}. Write each file's path "
                "in the table, or name the column that has it with --frame-key."
            )
        if found:
            inside(self.folder, found[0].relative_to(self.folder))
            return found[0]
        path = find_file(self.folder, str(written))
        return path and self.folder / path.relative_to(self.folder.resolve())
