"""Where the shipped files are."""

import hashlib
import json
from pathlib import Path

from protox_lib.agents.pixel_expert import load_expert
from protox_lib.agents.policy import Policy
from protox_lib.games.base import Game
from protox_lib.games.flappy_bird import LOOKS
from protox_lib.importers.agents import AgentOptions, agent_fingerprint, load_agent
from protox_lib.importers.agents.published import published_agent
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import PRETRAINED

EXPERT, PUBLISHED = "expert", "published"  # our own agents, and other people's
RANDOM_PLAYER = "random"


def shipped_name(game: str, agent: str, what: str) -> str:
    """A file's place under ``pretrained``. ``what`` is "agent", "recording" or a method."""
    return f"{game}/{agent}/{what}.safetensors"


def shipped_names() -> list[str]:
    """Every file in the manifest."""
    return list(json.loads((PRETRAINED / "manifest.json").read_text(encoding="utf-8"))["files"])


def default_agent(game: str) -> str:
    """The agent that a game's name stands for when no other is asked for."""
    if game in LOOKS or game == "mario-2-1":  # these are only ever probed
        return RANDOM_PLAYER
    return PUBLISHED if game in ("mario-1-1", "mario-8-3") else EXPERT


def usual_agent(game: str) -> str:
    """The agent that plays a game when the user names none, or advice if there is no such agent."""
    agent = default_agent(game)
    if agent != PUBLISHED and shipped_name(game, EXPERT, "agent") not in shipped_names():
        raise ProtoxError(
            f"No agent for {game} comes with protox-lib. Give your own with --agent: a "
            "Stable-Baselines3 zip, a CleanRL state dict, or module:function."
        )
    return agent


def shipped_file(game: str, agent: str | None, what: str) -> Path:
    """The path of a shipped file, or an error that says what is shipped."""
    name = shipped_name(game, agent or default_agent(game), what)
    if name not in shipped_names():
        have = [other.removesuffix(".safetensors") for other in shipped_names()]
        raise ProtoxError(
            f"{name.removesuffix('.safetensors')} is not shipped. As game/agent/file, these are: "
            f"{', '.join(have)}. For anything else, give the path of a run's folder, or make one "
            "with `protox run GAME --agent AGENT`."
        )
    return PRETRAINED / name


def named_agent(game: str, agent: str) -> Policy:
    """``"expert"`` or ``"published"`` for a game."""
    if agent == PUBLISHED:
        return published_agent(game)
    return load_expert(shipped_file(game, agent, "agent"))


def find_agent(game: str | Game, agent: str, options: AgentOptions) -> tuple[Policy, str]:
    """A named agent or a user's own, and its fingerprint."""
    name = game if isinstance(game, str) else game.name
    if agent == PUBLISHED:
        return named_agent(name, agent), agent  # it is pinned by its hash
    if agent == EXPERT:
        usual_agent(name)
        weights = shipped_file(name, agent, "agent").read_bytes()
        return named_agent(name, agent), hashlib.sha256(weights).hexdigest()
    return load_agent(agent, game, options), agent_fingerprint(agent, options)
