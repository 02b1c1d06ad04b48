"""What the file of an explainer with a bank of precedents holds."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from protox_lib.demos.actions import Choice
from protox_lib.demos.bank import Arrays, Bank, narrowed
from protox_lib.demos.view import StateView
from protox_lib.encoders.small import SmallEncoder
from protox_lib.protox.model import ProtoX
from protox_lib.protox.precedents import PrecedentSpace
from protox_lib.protox.voting import Vote
from protox_lib.runtime.weights import load_weights, weights_of

LEVELS = 32_767  # points are 16-bit whole numbers: float16 would be too coarse near 1


def pack_precedents(model: ProtoX, bank: Bank) -> tuple[str, Arrays, dict[str, Any]]:
    """The file's kind, arrays and info. It holds the points, which would take minutes to encode."""
    space, head = model.encoder, model.head
    assert isinstance(head, Vote)
    points = head.prototypes.detach().cpu().numpy()
    unit = float(np.abs(points).max()) / LEVELS
    arrays, bank_info = bank.pack()
    arrays = {f"bank.{name}": array for name, array in arrays.items()}
    arrays |= {f"space.{name}": array for name, array in weights_of(space).items()}
    arrays["points"] = np.round(points / unit).astype(np.int16)
    arrays["actions"] = head.prototype_actions.cpu().numpy().astype(np.int16)
    arrays["removed"], arrays["episodes"] = np.flatnonzero(~head.present), narrowed(head.episodes)
    info = {"bank": bank_info, "width": space.width, "temperature": space.temperature}
    return "precedents", arrays, {**info, "unit": unit, "scale": float(head.scale)}


def read_precedents(
    path: Path, view: StateView, arrays: Arrays, info: dict[str, Any]
) -> dict[str, Any]:
    """The explainer's ``model``, ``prototype_states`` and ``pictures``."""

    def part(prefix: str) -> Arrays:
        return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}

    actions, components = len(info["action_names"]), arrays["space.directions"].shape[1]
    network = SmallEncoder(view.state_shape, info["width"])
    last = nn.Linear(network.feature_count, actions)
    space = PrecedentSpace(network, last, info["temperature"], components, view.frame_shape[0])
    load_weights(space, part("space."), path)
    points = torch.tensor(arrays["points"]).float() * info["unit"]
    # In version 1, any three precedents could vote together. Such a file keeps its decisions.
    episodes = arrays.get("episodes", np.arange(len(points))).astype(np.int64)
    kind = Choice.in_game(info["name"], tuple(info["action_names"]))
    head = Vote(points, torch.tensor(arrays["actions"]).long(), episodes, kind, info["scale"])
    head.present[arrays["removed"]] = False
    bank = Bank.unpack(view, part("bank."), info["bank"])
    return {"model": ProtoX(space, head).eval(), "prototype_states": bank.states, "pictures": bank}
