"""What the file of an explainer with a few hundred prototypes holds."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from protox_lib.agents.policy import run_network
from protox_lib.demos.demonstrations import States
from protox_lib.demos.frames import PackedPictures
from protox_lib.demos.view import StateView
from protox_lib.encoders.kinds import build_encoder, encoder_info
from protox_lib.protox.head import Head
from protox_lib.protox.heads import HEADS
from protox_lib.protox.model import PrototypeHead, ProtoX
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.weights import load_weights, weights_of

Arrays = dict[str, np.ndarray]


def pack_prototypes(
    model: ProtoX, states: np.ndarray | States, pictures: PackedPictures
) -> tuple[str, Arrays, dict[str, Any]]:
    """The file's kind, arrays and info."""
    arrays = {f"model.{name}": array for name, array in weights_of(model).items()}
    del arrays["model.head.prototypes"]  # loading computes them from their states
    arrays["model.head.weights"] = model.head.last_layer().astype(np.float32)
    if np.array_equal(isometry := arrays["model.head.isometry"], np.eye(len(isometry))):
        del arrays["model.head.isometry"]  # it would be most of a compact explainer's file
    # Stacked into one tall picture each, the states compress well too.
    tall = PackedPictures.pack((state.reshape(-1, state.shape[-1]) for state in states), small=True)
    for name, packed in ("states", tall), ("pictures", pictures):
        arrays |= {f"{name}.data": packed.data, f"{name}.ends": packed.ends}
    info = encoder_info(model.encoder) | _head_info(model.head)
    return "custom-explainer" if {"encoder", "head"} & info.keys() else "explainer", arrays, info


def read_prototypes(
    path: Path, view: StateView, arrays: Arrays, info: dict[str, Any]
) -> dict[str, Any]:
    """The explainer's ``model``, ``prototype_states`` and ``pictures``."""
    packed = PackedPictures(arrays["states.data"], arrays["states.ends"])
    states = np.stack([packed[k][..., 0].reshape(view.state_shape) for k in range(len(packed))])
    encoder = build_encoder(view.state_shape, info)
    unset = torch.zeros(len(states), encoder.feature_count)
    head = _head_class(info, path)(unset, unset[:, 0].long(), len(info["action_names"]), 0.0)
    model = ProtoX(encoder, head).eval()
    weights = {n.removeprefix("model."): a for n, a in arrays.items() if n.startswith("model.")}
    weights.setdefault("head.isometry", np.eye(encoder.feature_count, dtype=np.float16))
    load_weights(model, {**weights, "head.prototypes": unset.numpy()}, path)
    with torch.no_grad():
        head.prototypes.copy_(head.embed(run_network(encoder, states)))
    pictures = PackedPictures(arrays["pictures.data"], arrays["pictures.ends"])
    return {"model": model, "prototype_states": states, "pictures": pictures}


def _head_info(head: Head) -> dict[str, str]:
    """A file names a head by its method, never by its code. With no name, it is the paper's."""
    if type(head) is PrototypeHead:
        return {}
    for name, kind in HEADS.items():
        if kind is type(head):
            return {"head": name}
    raise ProtoxError(
        f"A {type(head).__name__} could not be loaded again. Give it a line in HEADS, in "
        "protox_lib/protox/heads.py, before saving it."
    )


def _head_class(info: dict[str, Any], path: Path) -> type[PrototypeHead]:
    if "head" not in info:
        return PrototypeHead
    if info["head"] not in HEADS:
        raise ProtoxError(
            f"{path} has the head of a method called {info['head']!r}, which this protox-lib "
            "lacks. Use the protox-lib that wrote it."
        )
    return HEADS[info["head"]]
