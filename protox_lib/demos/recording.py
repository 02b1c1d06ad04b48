"""Recordings: a few kilobytes from which an emulator redraws every frame."""

import itertools
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import xxhash

from protox_lib.games.atari_env import atari_in
from protox_lib.games.base import Game
from protox_lib.games.catalogue import make_game
from protox_lib.runtime.files import load_arrays, save_arrays

CHECK_EVERY = 100  # steps covered by one checksum
OPTIONAL = ("logits", "rewards", "lives")  # an episode's last fields, which a file may lack


@dataclass(frozen=True)
class Protocol:
    """The conditions of play. Noise changes what is executed, never the expert's label.

    Attributes:
        name: What results call these conditions.
        sticky: Atari only: chance, in each emulator frame, that the last action repeats.
        noop_max: Atari only: the most idle frames at the start.
        stall_steps: Mario only: an episode ends after this many steps with no progress.
        random_share: Share of executed actions that are drawn uniformly.
        sampled_share: Share of choices that the agent draws from its softmax, not its arg-max.
        env: Atari only: a Gymnasium id, whose conditions replace ``sticky`` and ``noop_max``.
    """

    name: str
    sticky: float = 0.0
    noop_max: int = 30
    stall_steps: int | None = None
    random_share: float = 0.0
    sampled_share: float = 0.0
    env: str | None = None

    def open(self, game: str | Game) -> Game:
        """The named game under these conditions. A game that is open has its own."""
        if isinstance(game, Game):
            return game
        if self.env:
            return atari_in(self.env, game)
        return make_game(
            game, sticky=self.sticky, noop_max=self.noop_max, stall_steps=self.stall_steps
        )


@dataclass(frozen=True, eq=False)
class Episode:
    """At step t the agent saw a frame and chose ``labels[t]``; the game got ``executed[t]``.

    If they were kept: ``logits``, (steps, actions), are the agent's scores; ``rewards``, (steps,),
    are what each action earned; and ``lives``, (steps,), were left before it. A game that does not
    replay leaves ``footage``: each step's frame, picture and observation, all compressed,
    or else its features.
    """

    seed: int
    executed: np.ndarray
    labels: np.ndarray
    checksums: np.ndarray
    score: float
    logits: np.ndarray | None = None
    rewards: np.ndarray | None = None
    lives: np.ndarray | None = None
    footage: Any = ()


def frame_checksums(frame_hashes: list[int]) -> np.ndarray:
    """One uint64 for every ``CHECK_EVERY`` results of ``hash_frame``."""
    hashes = np.array(frame_hashes, "<u8")
    blocks = (hashes[at : at + CHECK_EVERY] for at in range(0, len(hashes), CHECK_EVERY))
    return np.array([xxhash.xxh3_64_intdigest(block.tobytes()) for block in blocks], np.uint64)


def hash_frame(frame: np.ndarray) -> int:
    """A hash of every pixel of a colour frame."""
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(frame).data)


@dataclass(frozen=True, eq=False)
class Recording:
    """Episodes of one agent in one game, and what is needed to play them again."""

    kind = "recording"  # of its file
    game: str
    agent: str
    protocol: Protocol
    emulator: str
    action_names: tuple[str, ...]
    episodes: tuple[Episode, ...]

    def bare(self) -> "Recording":
        """Only what a replay needs, which is far smaller than the agent's scores."""
        episodes = (
            Episode(e.seed, e.executed, e.labels, e.checksums, e.score) for e in self.episodes
        )
        return replace(self, episodes=tuple(episodes))

    def save(self, path: Path) -> None:
        """Write the recording atomically."""
        save_arrays(path, self.kind, *self.pack())

    def pack(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The arrays and info of its file."""
        arrays: dict[str, np.ndarray] = {
            "seeds": np.array([episode.seed for episode in self.episodes], np.int64),
            "scores": np.array([episode.score for episode in self.episodes], np.float64),
            "lengths": np.array([len(episode.labels) for episode in self.episodes], np.int64),
            "executed": np.concatenate([e.executed for e in self.episodes]).astype(np.uint8),
            "labels": np.concatenate([e.labels for e in self.episodes]).astype(np.uint8),
            "checksums": np.concatenate([episode.checksums for episode in self.episodes]),
        }
        for name in OPTIONAL:
            columns = [getattr(episode, name) for episode in self.episodes]
            if all(column is not None for column in columns):
                arrays[name] = np.concatenate(columns)
        info = {
            "game": self.game,
            "agent": self.agent,
            "protocol": {k: v for k, v in asdict(self.protocol).items() if v or k != "env"},
            "emulator": self.emulator,
            "action_names": self.action_names,
        }
        return arrays, info

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what ``save`` wrote."""
        return cls.unpack(*load_arrays(path, cls.kind))

    @classmethod
    def unpack(cls, arrays: dict[str, np.ndarray], info: dict[str, Any]) -> Self:
        """The inverse of ``pack``."""
        ends = np.cumsum(arrays["lengths"])[:-1]
        checksum_ends = np.cumsum(-(-arrays["lengths"] // CHECK_EVERY))[:-1]
        episodes = map(
            Episode,
            arrays["seeds"].tolist(),
            np.split(arrays["executed"].astype(np.int64), ends),
            np.split(arrays["labels"].astype(np.int64), ends),
            np.split(arrays["checksums"], checksum_ends),
            arrays["scores"].tolist(),
            *(
                np.split(arrays[k], ends) if k in arrays else itertools.repeat(None)
                for k in OPTIONAL
            ),
        )
        return cls(
            info["game"],
            info["agent"],
            Protocol(**info["protocol"]),
            info["emulator"],
            tuple(info["action_names"]),
            tuple(episodes),
        )
