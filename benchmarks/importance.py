"""An exact importance map, beside Captum's Occlusion and Algorithm 3 as the book prints it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from captum.attr import Occlusion
from torch.nn import functional

import protox_lib
from benchmarks import timing
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.importance import importance_map, importance_map_literal
from protox_lib.runtime.devices import device_of

WINDOW = 14
BATCH_SIZES = (8, 16, 32, 64, 128, 256)
TOLERANCE = 1e-3  # of the map's highest value
CAPTUM_FLOOR, LITERAL_FLOOR = 2.5, 7

Timed = tuple[float, np.ndarray]  # seconds, and the map


@torch.no_grad()
def captum_map(
    explainer: PrototypePolicy,
    state: np.ndarray,
    prototype: int,
    *,
    batch_size: int,
    window: int = WINDOW,
    stride: int = 1,
) -> np.ndarray:
    """Algorithm 3 by Captum, (size, size): the prototype is masked, in black."""
    model, size, margin = explainer.model, explainer.view.size, window // 2
    pair = np.stack([state, explainer.prototype_states[prototype]])
    given, image = torch.tensor(pair, device=device_of(model)).float().split(1)
    z = model.embed(given)

    def similarity(images: torch.Tensor) -> torch.Tensor:
        return model.head.similarity((model.embed(images) - z).norm(dim=1))

    # Captum's windows do not overhang, so it gets a margin that the network never sees. It averages
    # the fall in the output, which for this output is the absolute change in similarity.
    inner, unmasked = slice(margin, margin + size), similarity(image)
    occlusion = Occlusion(lambda padded: -(similarity(padded[..., inner, inner]) - unmasked).abs())
    heat = occlusion.attribute(
        functional.pad(image, (margin, window - margin) * 2),
        sliding_window_shapes=(len(state), window, window),
        strides=(len(state), stride, stride),
        baselines=0,
        perturbations_per_eval=batch_size,
    )
    return heat[0, 0, inner, inner].cpu().numpy()


def timed(work: Callable[[], np.ndarray]) -> Timed:
    """Seconds, and the result."""
    start = timing.clock()
    result = work()
    return timing.clock() - start, result


def compare(name: str, target: float, ours: Timed, peer: Timed) -> dict[str, Any]:
    """One row of results, from each side's seconds and map. Different maps are an error."""
    gap, highest = np.abs(ours[1] - peer[1]).max(), peer[1].max()
    if not gap <= TOLERANCE * highest:
        raise RuntimeError(f"{name}: the maps differ by {gap:.3g}, and reach only {highest:.3g}.")
    return timing.result(name, target, ours[0], peer[0])


def against_captum(
    explainer: PrototypePolicy, state: np.ndarray, prototype: int
) -> tuple[Timed, Timed]:
    """Our default map and Captum's at its best batch size, each with its better time of two."""
    ours = partial(importance_map, explainer, state, prototype, window=WINDOW)
    captum = partial(captum_map, explainer, state, prototype)

    # Each batch size is tried twice on a sixteenth of the windows, and judged by its better time.
    trials = [(timed(partial(captum, batch_size=n, stride=4))[0], n) for n in BATCH_SIZES * 2]
    best_captum = partial(captum, batch_size=min(trials)[1])
    # The two sides take turns, so that a busy spell on the machine falls on both.
    rounds = [(timed(ours), timed(best_captum)) for _ in range(2)]
    fast, peer = (min(runs, key=lambda run: run[0]) for runs in zip(*rounds, strict=True))
    return fast, peer


def measure(
    explainer: PrototypePolicy | None = None, state: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """Time the default map of a state against its strongest prototype. Pong's, if none is given.

    Black differs from all of Pong's screen, so no window there can be skipped.
    """
    if explainer is None:
        explainer = protox_lib.load_explainer("pong", method="protox-compact")
    if state is None:
        state = protox_lib.load_demos("pong", split="test").states[100]
    prototype = explainer.explain(state).terms[0].prototype
    fast, peer = against_captum(explainer, state, prototype)
    literal = timed(partial(importance_map_literal, explainer, state, prototype, window=WINDOW))
    return [
        compare("importance map, against Captum's Occlusion", CAPTUM_FLOOR, fast, peer),
        compare("importance map, against one window at a time", LITERAL_FLOOR, fast, literal),
    ]
