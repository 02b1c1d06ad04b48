"""The agents that the papers explain. Other people trained them, and they are fetched on demand.

Mario: Viet Nguyen, github.com/uvipen/Super-mario-bros-PPO-pytorch, MIT licence.
Pong: Behçet Şentürk, github.com/bhctsntrk/OpenAIPong-DQN, MIT licence.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pooch
from torch import nn

from protox_lib.agents.policy import NetworkPolicy, Policy, View
from protox_lib.games.base import Game
from protox_lib.importers.agents.layers import Input, Layers, convolution, filled, linear
from protox_lib.importers.agents.screen import WRAPPERS
from protox_lib.importers.agents.state_dicts import mario_network
from protox_lib.importers.agents.weights import Weights, read_weights
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import cache_folder, scratch_folder


@dataclass(frozen=True)
class PublishedFile:
    """A file's name, the address of its folder at a fixed commit, and its hash."""

    name: str
    folder_url: str
    sha256: str


_MARIO = (
    "https://raw.githubusercontent.com/uvipen/Super-mario-bros-PPO-pytorch/"
    "ab4248d715346c6adc33c2157455e2b98c130bcc/trained_models"
)
_PONG = (
    "https://raw.githubusercontent.com/bhctsntrk/OpenAIPong-DQN/"
    "0f655207035fe686e426db0e589eb7e4d7e1ef16/models"
)
PUBLISHED = {
    "mario-1-1": PublishedFile(
        "ppo_super_mario_bros_1_1",
        _MARIO,
        "40f36974e23c34cf5a470f7aa0ee100d93f51b562cdb5bb87f03a288f44d1486",
    ),
    "mario-8-3": PublishedFile(
        "ppo_super_mario_bros_8_3",
        _MARIO,
        "b10b7145f2334b8b8226303a1796d20d5fdf8424cbaf5a776c381a2bab45e642",
    ),
    "pong": PublishedFile(
        "pong-cnn-900.pkl",
        _PONG,
        "122b78aa794d75df6155adf39011f34bd60f894b91115cec6ee099e7a9444560",
    ),
}


def published_agent(game: str) -> Policy:
    """The published agent for ``"mario-1-1"``, ``"mario-8-3"`` or ``"pong"``, with its own view."""
    if game not in PUBLISHED:
        raise ProtoxError(
            f"There is no published agent for {game!r}, only for {', '.join(PUBLISHED)}. "
            "Give an agent of your own with --agent."
        )
    path = fetch(PUBLISHED[game])
    weights = read_weights(path.read_bytes(), path)
    layers = _pong_network(weights) if game == "pong" else mario_network(weights)
    view: View = PongView() if game == "pong" else WRAPPERS["mario"]
    return NetworkPolicy(nn.Sequential(Input(scale=True), *layers).eval(), view)


def fetch(file: PublishedFile) -> Path:
    """The checked file: from the folder in ``PROTOX_AGENTS``, else the cache, else the web."""
    url = f"{file.folder_url}/{file.name}"
    if folder := os.environ.get("PROTOX_AGENTS"):
        path = Path(folder).expanduser() / file.name
        remedy = f"Save {url} there, or unset PROTOX_AGENTS to have it downloaded."
        if not path.is_file():
            raise ProtoxError(f"PROTOX_AGENTS is {folder}, which has no {file.name}. {remedy}")
        if pooch.file_hash(str(path)) != file.sha256:
            raise ProtoxError(f"{path} is not the published file: its hash differs. {remedy}")
        return path
    is_cached = (cache_folder() / "agents" / file.name).is_file()
    cache = (cache_folder() if is_cached else scratch_folder()) / "agents"
    remedy = "Try again, or save that file in a folder and name the folder in PROTOX_AGENTS."
    try:
        return Path(pooch.retrieve(url, f"sha256:{file.sha256}", file.name, cache))
    except ValueError as error:
        raise ProtoxError(
            f"What came from {url} is not the published file: its hash differs, so it was "
            f"discarded. {remedy}"
        ) from error
    except OSError as error:  # the errors of requests are among these
        raise ProtoxError(
            f"Could not download {url} into {cache} ({type(error).__name__}). Check that this "
            f"computer is online and can write there. {remedy}"
        ) from error


@dataclass(frozen=True)
class PongView:
    """What the Pong agent learned from, quirks included: uint8 (4, 64, 80), newest frame first."""

    def observe(self, game: Game, state: np.ndarray | None) -> np.ndarray:
        """Push the game's present frame."""
        grey = cv2.cvtColor(game.frame(), cv2.COLOR_BGR2GRAY)  # red and blue swap weights
        # 80 rows of 64 are read as 64 rows of 80, which scrambles the picture for a person.
        frame = cv2.resize(grey[20:], (64, 80)).reshape(1, 64, 80)
        return frame.repeat(4, axis=0) if state is None else np.concatenate([frame, state[:-1]])


def _pong_network(weights: Weights) -> Layers:
    """The advantage stream of a duelling DQN. The value stream cannot change the choice."""
    layers: Layers = []
    for index, stride in ((1, 4), (2, 2), (3, 1)):
        # Its batch norms ran in training mode on one state at a time, which is instance norm.
        norm = nn.InstanceNorm2d(len(weights[f"bn{index}.weight"]), affine=True)
        layers.append(convolution(weights, f"conv{index}", stride=stride))
        layers += [filled(norm, weights, f"bn{index}"), nn.ReLU()]
    head = [linear(weights, "Alinear1"), nn.LeakyReLU(), linear(weights, "Alinear2")]
    return [*layers, nn.Flatten(), *head]
