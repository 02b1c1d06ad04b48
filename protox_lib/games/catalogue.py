"""Games by name."""

import difflib
import re
from typing import Any

from ale_py import roms

from protox_lib.games.atari import AtariGame
from protox_lib.games.base import Game
from protox_lib.games.flappy_bird import LOOKS, FlappyBird
from protox_lib.games.mario import Mario
from protox_lib.games.pong import Pong
from protox_lib.games.pong_arcade import ArcadePong
from protox_lib.games.retro import SONIC_ACTS, Sonic
from protox_lib.games.seaquest import Seaquest
from protox_lib.runtime.errors import ProtoxError

# Every other game of ALE is an ``AtariGame``, and every other level a ``Mario``.
GAMES: dict[str, type[Game]] = {
    "pong": Pong,
    "pong-arcade": ArcadePong,
    "seaquest": Seaquest,
    "mario-1-1": Mario,
    **dict.fromkeys(LOOKS, FlappyBird),
    **dict.fromkeys(SONIC_ACTS, Sonic),
}


def is_mario(name: str) -> bool:
    """Whether a name is a level of Super Mario Bros. ALE's ``mario-bros`` is not."""
    return re.fullmatch(r"mario-[1-8]-[1-4]", name) is not None


def game_class(name: str) -> type[Game]:
    """The class that holds a game's facts, with no emulator opened. An unknown game has none."""
    return Mario if is_mario(name) else GAMES.get(name, AtariGame)


def game_with_objects(name: str) -> type[Game]:
    """``game_class``, for a game whose objects must be known."""
    if game_class(name).find_objects is Game.find_objects:
        known = [each for each in GAMES if GAMES[each].find_objects is not Game.find_objects]
        raise ProtoxError(f"No objects are known in {name!r}. Use one of: {', '.join(known)}.")
    return game_class(name)


def make_game(
    name: str, *, sticky: float = 0.0, noop_max: int = 30, stall_steps: int | None = None
) -> Game:
    """Open ``"pong"``, any other ALE game, a Mario level such as ``"mario-1-1"``,
    ``"flappy-bird"``, ``"flappy-bird-night"``, ``"sonic-act-1"`` or ``"sonic-act-2"``.

    ``sticky`` and ``noop_max`` go to ``AtariGame``, and ``stall_steps`` to ``Mario``.
    """
    if is_mario(name):
        return Mario(name, stall_steps=stall_steps)
    known = [*GAMES, *(rom.replace("_", "-") for rom in roms.get_all_rom_ids())]
    if name not in known:
        close = difflib.get_close_matches(name.lower(), known, n=1)
        raise ProtoxError(
            f"There is no game called {name!r}. "
            + (f"Did you mean {close[0]!r}? " if close else "")
            + "Give an ALE game in lower case, such as 'pong' or 'ms-pacman', "
            "a level from 'mario-1-1' to 'mario-8-4', or 'flappy-bird'. Only `protox run` takes a "
            "Gymnasium id."
        )
    kind: Any = game_class(name)
    noise = {"sticky": sticky, "noop_max": noop_max} if issubclass(kind, AtariGame) else {}
    return kind(name, **noise)
