"""Three checks of an importance map. Each takes its *lit* pixels, as ``top_pixels`` gives them."""

import copy
import math
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from protox_lib.agents.policy import run_network
from protox_lib.demos.demonstrations import CHUNK, Demonstrations
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.importance import Fill, filler_for
from protox_lib.games.catalogue import game_with_objects
from protox_lib.protox.model import PrototypeHead, scale_from_data
from protox_lib.runtime.devices import device_of
from protox_lib.runtime.errors import ProtoxError


def object_masks(demos: Demonstrations, step: int) -> dict[str, np.ndarray]:
    """Where each object is in any of a state's frames, bool (size, size), as it is cropped.

    An object that is absent or out of view is left out. So are Seaquest's enemies, which are not
    in the true state that a recording keeps.
    """
    if demos.truths is None:
        raise ProtoxError("These demonstrations have no true state. Use a recording of a game.")
    game, truths = game_with_objects(demos.name), demos.truths(demos.stacks[step])
    canvases: dict[str, np.ndarray] = {}
    for frame in range(demos.view.depth):
        truth = {name: float(values[frame]) for name, values in truths.items()}
        for name, regions in game.find_objects(truth, ram=b"").items():
            canvas = canvases.setdefault(name, np.zeros(game.frame_size, np.uint8))
            for region in regions:
                canvas[region.area] = 255
    masks = {name: demos.view.shrink(canvas)[0] > 0 for name, canvas in canvases.items()}
    return {name: mask for name, mask in masks.items() if mask.any()}


def share_lit(lit: np.ndarray, region: np.ndarray) -> float:
    """The share of a region's pixels that are lit. By chance it would be ``lit.mean()``."""
    return float(lit[region].mean()) if region.any() else math.nan


def moved_at_random(lit: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Copies of a shape in random places, wrapping round the edges, (count, size, size)."""
    shifts = generator.integers(len(lit), size=(count, 2))
    return np.stack([np.roll(lit, tuple(shift), axis=(0, 1)) for shift in shifts])


@torch.no_grad()
def masking_effects(
    explainer: PrototypePolicy, image: np.ndarray, other: np.ndarray, masks: np.ndarray, fill: Fill
) -> np.ndarray:
    """How far the two states' similarity moves when each mask is hidden in ``image``, (masks,)."""
    hidden = np.where(masks[:, None], filler_for(explainer, fill), image)
    model = explainer.model
    z = model.head.embed(run_network(model.encoder, np.concatenate([[other, image], hidden])))
    similarities = model.head.similarity_of((z[1:] - z[0]).cpu().double().norm(dim=1).numpy())
    altered = (hidden != image).any(axis=(1, 2, 3))  # otherwise any change is rounding
    return np.abs(similarities[1:] - similarities[0]) * altered


def share_beaten(value: float | np.ndarray, rivals: np.ndarray) -> float:
    """The share of rivals that are smaller than ``value``. A tie counts half, so chance is 0.5."""
    return float(np.mean((value > rivals) + 0.5 * (value == rivals)))


@torch.no_grad()
def randomised(explainer: PrototypePolicy, *, seed: int) -> PrototypePolicy:
    """A copy that has learned nothing: random layers, and the identity for A.

    Its batch norms and its scale are measured on the prototypes' states. Without that, every
    similarity would be nearly 0 or nearly 1, and its maps would differ for a trivial reason.
    """
    model = copy.deepcopy(explainer.model)
    encoder, head = model.encoder, model.head
    states = explainer.prototype_states
    torch.manual_seed(seed)
    for layer in encoder.modules():
        if hasattr(layer, "reset_parameters"):
            layer.reset_parameters()  # type: ignore[operator]
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = 1.0  # one batch sets the statistics
    encoder.train()(torch.tensor(states[:: -(-len(states) // CHUNK)], device=device_of(model)))
    features = run_network(encoder.eval(), states)
    head.scale *= scale_from_data(features, 1) / scale_from_data(head.prototypes, 1)
    if isinstance(head, PrototypeHead):  # a vote has no A
        nn.init.eye_(head.isometry)
    head.prototypes.copy_(head.embed(features))
    return replace(explainer, model=model)
