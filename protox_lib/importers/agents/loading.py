"""From what the user names to a policy that is known to fit the game."""

import hashlib
import json
import os
from dataclasses import asdict
from functools import partial
from pathlib import Path

from gymnasium import spaces
from torch import nn

from protox_lib.agents.policy import NetworkPolicy, Policy
from protox_lib.games.base import Game
from protox_lib.games.catalogue import make_game
from protox_lib.importers.agents.fire_reset import FireReset, has_fire
from protox_lib.importers.agents.functions import Function, FunctionPolicy
from protox_lib.importers.agents.gym_agents import is_recurrent
from protox_lib.importers.agents.layers import Input, Layers
from protox_lib.importers.agents.memory import RecurrentPolicy, begin_lstm
from protox_lib.importers.agents.normalisation import statistics_file
from protox_lib.importers.agents.options import AgentOptions
from protox_lib.importers.agents.screen import WRAPPERS_THAT_FIRE
from protox_lib.importers.agents.sources import source_files
from protox_lib.importers.agents.stable_baselines import is_stable_baselines, read_zip
from protox_lib.importers.agents.state_dicts import read_state_dict
from protox_lib.importers.agents.weights import ACCEPTED, check_size, read_weights
from protox_lib.runtime.errors import ProtoxError

USUAL = AgentOptions()


def load_agent(spec: str | Path, game: str | Game, options: AgentOptions = USUAL) -> Policy:
    """Load an agent, and try it on the game's first frame.

    Args:
        spec: A Stable-Baselines3 zip, a CleanRL Atari state dict, a published Mario file, or
            ``module:function``. A function gets one observation, by default the uint8 RGB screen
            (height, width, 3), and returns an action's number or a score for each action.
        game: The game that it plays: its name, or a ``Game`` that has been reset.
        options: How its preprocessing differs from its tool's usual wrappers.
    """
    source, opened = locate(spec), make_game(game) if isinstance(game, str) else game
    policy: Policy
    if isinstance(source, Function):
        policy = function = _function_policy(source, len(opened.action_names), options)
        if options.memory or is_recurrent(source.imported[0]):
            policy = RecurrentPolicy(function.begin, function.view)
    else:
        layers, options = _read_file(source, opened, options)
        network = nn.Sequential(Input(scale=bool(options.scale)), *layers).eval()
        policy = NetworkPolicy(network, options.view())
        if any(isinstance(layer, nn.LSTM) for layer in layers):
            policy = RecurrentPolicy(partial(begin_lstm, network), options.view())
    _check_fit(policy, opened, source, options)
    if options.fire_reset and not has_fire(opened):
        raise ProtoxError(f"{opened.name} has no FIRE action. Leave out --agent-fire-reset.")
    fires = options.or_else(fire_reset=options.wrappers in WRAPPERS_THAT_FIRE).fire_reset
    return FireReset(policy) if fires and has_fire(opened) else policy


def agent_fingerprint(spec: str | Path, options: AgentOptions = USUAL) -> str:
    """A hash of the options and of the agent's files: its code, weights and statistics."""
    source = locate(spec)
    if isinstance(source, Function):
        files = source_files(_function_policy(source, 1, options))
        content = [source.name, *sorted(f"{file.name} {_digest(file)}" for file in files)]
    else:
        statistics = statistics_file(source) if options.trust_pickle else None
        content = [_digest(file) for file in (source, statistics) if file]
    settings = asdict(options) | {"trust_pickle": None}  # trust does not change how it plays
    return hashlib.sha256(json.dumps([*content, settings], default=int).encode()).hexdigest()[:16]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(spec: str | Path) -> Path | Function:
    path = Path(spec).expanduser()
    if path.suffix == ".py":
        raise ProtoxError(f"{spec} names no function. Add one after a colon, as in {spec}:act.")
    for file in (path, Path(f"{path}.zip")):  # model.save("name") writes name.zip
        if file.is_file():
            if not os.access(file, os.R_OK):
                raise ProtoxError(f"Could not read {file}. Mend its permissions.")
            return file
    if function := Function.parse(str(spec)):
        return function
    raise ProtoxError(f"{spec} {'is a folder' if path.is_dir() else 'does not exist'}. {ACCEPTED}")


def _function_policy(function: Function, actions: int, options: AgentOptions) -> FunctionPolicy:
    space: spaces.Space = spaces.Discrete(actions)
    return FunctionPolicy(function, options.view(), space, bool(options.scale), options.memory)


def _read_file(path: Path, game: Game, options: AgentOptions) -> tuple[Layers, AgentOptions]:
    try:
        if is_stable_baselines(path):
            return read_zip(path, game, options)
        check_size(path, path.stat().st_size)
        return read_state_dict(read_weights(path.read_bytes(), path), options)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ProtoxError(f"{path} has an unknown layout: {why}. {ACCEPTED}") from error


def _check_fit(policy: Policy, game: Game, source: Path | Function, options: AgentOptions) -> None:
    state = options.view().observe(game, None)
    try:
        actions = policy.scores(policy.view.observe(game, None)[None]).shape[1]
    except (RuntimeError, ValueError) as error:
        raise ProtoxError(
            f"The network in {source} does not accept an input of shape {state.shape} ({error}). "
            "Say what it was trained on with --agent-size, --agent-stack and --agent-colour."
        ) from error
    if actions != len(game.action_names):
        raise ProtoxError(
            f"{source} chooses among {actions} actions, but {game.name} has "
            f"{len(game.action_names)}: {', '.join(game.action_names)}. Name the game that it was "
            "trained on. If it had another set of actions, name its environment with --agent-env."
        )
