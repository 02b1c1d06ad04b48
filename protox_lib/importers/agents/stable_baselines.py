"""Stable-Baselines3 zips.

A zip holds the weights, and a JSON file in which every object is stored twice: pickled, and as a
readable list of its attributes. The weights and the readable part are enough to rebuild the usual
networks, so nothing is unpickled, and the Python version that saved the zip does not matter.
"""

import base64
import json
import pickle
import pickletools
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from protox_lib.games.base import Game
from protox_lib.importers.agents.gym_agents import network_scores
from protox_lib.importers.agents.layers import Layers, linear, nature_cnn
from protox_lib.importers.agents.normalisation import saved_normaliser, was_normalised
from protox_lib.importers.agents.options import MAX_SIZE, MAX_STACK, AgentOptions
from protox_lib.importers.agents.state_dicts import with_channels
from protox_lib.importers.agents.weights import Weights, check_size, read_weights, unreadable
from protox_lib.runtime.errors import USER_ERRORS, ProtoxError, describe

# Activations with no weights of their own, which a name is enough to rebuild.
ACTIVATIONS = ("ReLU", "Tanh", "ELU", "LeakyReLU", "GELU", "SiLU", "SELU", "Mish", "Sigmoid")
KNOWN_POLICIES = ("stable_baselines3.", "sb3_contrib.common.recurrent.", "sb3_contrib.qrdqn.")
OTHER_ENVIRONMENT = "In Python, give the loaded model and its environment to explain_agent."


def is_stable_baselines(path: Path) -> bool:
    """PyTorch's own files are zips too, but keep everything in a folder."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "data" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def read_zip(path: Path, game: Game, options: AgentOptions) -> tuple[Layers, AgentOptions]:
    """The network, and ``options`` completed by what the zip says about its input."""
    data, weights = contents(path)
    check_actions(path, data)
    options = _with_view(path, data["observation_space"], game, options)
    first, options = _with_scale(path, data, options)
    custom = custom_part(data)
    if custom is None:
        actions = int(data["action_space"]["n"])
        return first + usual_network(weights, data.get("policy_kwargs", {}), actions), options
    if any("lstm" in name for name in weights):
        raise ProtoxError(
            f"{path} is recurrent and uses {custom}. Load it in a function of your own, and give "
            "module:function with --agent-memory."
        )
    if not options.trust_pickle:
        raise ProtoxError(
            f"{path} uses {custom}, whose code is stored in the zip as a pickle. Opening it would "
            "run that code. If you trust whoever made the file, pass --trust-pickle."
        )
    return [*first, _UnpickledPolicy(path, data, weights)], options


def contents(path: Path) -> tuple[dict[str, Any], Weights]:
    try:
        with zipfile.ZipFile(path) as archive:
            if "policy.pth" not in archive.namelist():
                raise unreadable(path, "it has no policy.pth; Stable-Baselines 2 is not supported")
            check_size(path, sum(archive.getinfo(n).file_size for n in ("data", "policy.pth")))
            data, content = json.loads(archive.read("data")), archive.read("policy.pth")
    except ProtoxError:
        raise
    except Exception as error:  # from zipfile, any of its decompressors, or json
        raise unreadable(path, error) from error
    return data, read_weights(content, path)


def _class_name(text: str) -> str:
    """``"torch.nn.ReLU"`` for ``"<class 'torch.nn.ReLU'>"``."""
    return text.removeprefix("<class '").removesuffix("'>")


def check_actions(path: Path, data: dict[str, Any]) -> None:
    kind = _class_name(data["action_space"][":type:"]).rpartition(".")[2]
    if kind == "MultiBinary":
        raise ProtoxError(f"{path} presses MultiBinary buttons. {OTHER_ENVIRONMENT}")
    if kind != "Discrete":
        what = "continuous actions" if kind == "Box" else f"{kind} actions"
        raise ProtoxError(
            f"{path} has {what}. A game's pictures need an agent with a Discrete action space. "
            "If it acts on features, name its Gymnasium id in place of the game."
        )
    if ".maskable." in str([data["policy_class"], data.get("rollout_buffer_class")]):
        raise ProtoxError(
            f"{path} is a MaskablePPO model, and would choose forbidden actions without its "
            f"environment's masks. {OTHER_ENVIRONMENT}"
        )


def _shape(space: dict[str, Any]) -> tuple[int, ...]:
    return tuple(space.get("_shape") or space.get("shape") or ())  # old Gym has no underscore


def _bound(space: dict[str, Any], side: str) -> float:
    """A Box's ``"low"`` or ``"high"``, which is stored as a printed array."""
    return float(re.findall(r"-?(?:[\d.]+(?:e[+-]\d+)?|inf)", space[side])[0])


def stored_array(entry: dict[str, Any] | None) -> np.ndarray | None:
    """The numbers of a pickled array, flat. They are picked out of the pickle, which is not run."""
    if entry is None:
        return None
    parts = [part for _, part, _ in pickletools.genops(base64.b64decode(entry[":serialized:"]))]
    dtype = [part for part in parts if isinstance(part, str) and re.fullmatch(r"[uif]\d", part)][0]
    content = max((part for part in parts if isinstance(part, bytes | bytearray)), key=len)
    return np.frombuffer(content, dtype)


def _with_view(
    path: Path, space: dict[str, Any], game: Game, options: AgentOptions
) -> AgentOptions:
    shape = _shape(space)
    if shape == game.ram().shape:
        return options.or_else(wrappers="ram")
    if len(shape) != 3 or shape[0] > 3 * MAX_STACK or max(shape) > MAX_SIZE:
        what = f"arrays of shape {shape}" if shape else _class_name(space[":type:"])
        raise ProtoxError(
            f"{path} observes {what}, which is neither the RAM of {game.name} nor up to "
            f"{MAX_STACK} frames of up to {MAX_SIZE} pixels a side. {OTHER_ENVIRONMENT}"
        )
    options = with_channels(options, shape[0])
    unwrapped = options.colour and shape[1:] == game.frame().shape[:2]
    return options.or_else(wrappers="none" if unwrapped else "sb3", size=shape[1:])


def _with_scale(
    path: Path, data: dict[str, Any], options: AgentOptions
) -> tuple[Layers, AgentOptions]:
    """The layer, if any, that normalises, and whether bytes are divided by 255 before it."""
    space = data["observation_space"]
    shape, low, high = _shape(space), _bound(space, "low"), _bound(space, "high")
    if space["dtype"] == "uint8" and high == 255 and len(shape) == 3:
        divides = data.get("policy_kwargs", {}).get("normalize_images", True)
        return [], options.or_else(scale=divides)
    last, raw = stored_array(data.get("_last_obs")), stored_array(data.get("_last_original_obs"))
    on_policy = "buffer_size" not in data
    if raw is not None and was_normalised(last, raw, 0, 255, on_policy=on_policy):
        layers = saved_normaliser(path, shape, trusted=options.trust_pickle)
        return layers, options.or_else(scale=bool(raw.dtype.kind == "f" and raw.max() <= 1))
    if options.scale is None and (low, high) not in ((0, 1), (0, 255)):
        raise ProtoxError(
            f"{path} observes values from {low:g} to {high:g}, so a wrapper may have rescaled "
            f"them. {OTHER_ENVIRONMENT} If they were bytes, or bytes over 255, pass "
            "--agent-no-scale or --agent-scale."
        )
    return [], options.or_else(scale=high == 1)


def activation(settings: dict[str, Any], usual: str) -> str:
    name = _class_name(settings.get("activation_fn", usual))
    return name.removeprefix("torch.nn.modules.activation.")


def custom_part(data: dict[str, Any]) -> str | None:
    """What, if anything, cannot be rebuilt without the zip's own code."""
    settings = data.get("policy_kwargs", {})
    module = data["policy_class"].get("__module__", "an unknown module")
    extractor = _class_name(settings.get("features_extractor_class", "stable_baselines3."))
    if not module.startswith(KNOWN_POLICIES):
        return f"a policy class from {module}"
    if not extractor.startswith("stable_baselines3."):
        return f"a custom feature extractor, {extractor}"
    if activation(settings, "ReLU") not in ACTIVATIONS:
        return f"a custom activation, {activation(settings, 'ReLU')}"
    return None


def usual_network(weights: Weights, settings: dict[str, Any], actions: int) -> Layers:
    """The path from the input to DQN's Q-values, or to PPO's and A2C's logits."""

    def numbered(prefix: str) -> list[str]:
        return [
            name.removesuffix(".weight")
            for name in weights
            if re.fullmatch(rf"{prefix}\.\d+\.weight", name)
        ]

    if "action_net.weight" in weights:
        # Old versions have no separate extractor for the actor, but may have shared dense layers.
        separate = any(name.startswith("pi_features_extractor.") for name in weights)
        extractor = "pi_features_extractor" if separate else "features_extractor"
        hidden = numbered("mlp_extractor.shared_net") + numbered("mlp_extractor.policy_net")
        head, between = "action_net", activation(settings, "Tanh")
    else:
        net = "quantile_net" if numbered("quantile_net.quantile_net") else "q_net"
        extractor, between = f"{net}.features_extractor", activation(settings, "ReLU")
        *hidden, head = numbered(f"{net}.{net}")
    layers: Layers = [nn.Flatten()]
    if any(name.startswith(f"{extractor}.") for name in weights):
        layers = nature_cnn(weights, f"{extractor}.cnn", f"{extractor}.linear.0")
    if "lstm_actor.weight_ih_l0" in weights:
        layers.append(_lstm(weights))
    for name in hidden:
        layers += [linear(weights, name), getattr(nn, between)()]
    layers.append(linear(weights, head))
    if head.startswith("quantile_net"):
        layers.append(_MeanOfQuantiles(actions))
    return layers


def _lstm(weights: Weights) -> nn.LSTM:
    """Recurrent PPO's actor's LSTM. Each of its four gates has one row for each unit."""
    stored = {k.partition(".")[2]: v for k, v in weights.items() if k.startswith("lstm_actor.")}
    rows, inputs = stored["weight_ih_l0"].shape
    depth = sum(name.startswith("weight_ih") for name in stored)
    lstm = nn.LSTM(inputs, rows // 4, depth, bias="bias_ih_l0" in stored, device="meta")
    lstm.load_state_dict(stored, assign=True)
    return lstm


class _MeanOfQuantiles(nn.Module):
    """QR-DQN gives quantiles of each action's return. An action's score is their mean."""

    def __init__(self, actions: int) -> None:
        super().__init__()
        self.actions = actions

    def forward(self, quantiles: torch.Tensor) -> torch.Tensor:
        return quantiles.unflatten(1, (-1, self.actions)).mean(dim=1)


class _UnpickledPolicy(nn.Module):
    """The zip's own policy class. Only the class and its arguments are unpickled."""

    def __init__(self, path: Path, data: dict[str, Any], weights: Weights) -> None:
        super().__init__()
        seen = data["observation_space"]
        low, high, dtype = _bound(seen, "low"), _bound(seen, "high"), np.dtype(seen["dtype"])
        observations = spaces.Box(low, high, _shape(seen), dtype.type)
        actions: spaces.Space = spaces.Discrete(int(data["action_space"]["n"]))
        try:
            build, settings = _unpickle(data["policy_class"]), _unpickle(data["policy_kwargs"])
            with torch.random.fork_rng(devices=[]):
                self.policy = build(observations, actions, lambda _: 0.0, **settings)
            self.policy.load_state_dict(weights)
        except USER_ERRORS as error:
            raise ProtoxError(
                f"The code in {path} does not run here ({describe(error)}). It "
                "needs the modules that it was trained with, and often the same Python version. "
                "Or rebuild the network in a function of your own, and give module:function."
            ) from error
        for part in self.policy.modules():
            if hasattr(part, "normalize_images"):
                part.normalize_images = False  # the Input layer has scaled them

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return network_scores(self.policy, observations)


def _unpickle(entry: dict[str, Any]) -> Any:
    if ":serialized:" not in entry:
        return entry
    return pickle.loads(base64.b64decode(entry[":serialized:"]))
