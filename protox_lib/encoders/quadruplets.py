"""Quadruplets: which moments should end up close together, and which far apart."""

import numpy as np
import torch

from protox_lib.demos.demonstrations import CHUNK, Demonstrations
from protox_lib.runtime.errors import ProtoxError

ATTEMPTS = 1000  # draws of a far negative before giving up


class QuadrupletSampler:
    """Draws valid quadruplets directly, since a random batch holds almost none.

    For an anchor, the *positive* is within ``window`` steps, before or after, in the same episode
    and has the same action. The *near negative* is as close and has another action. The *far
    negative* is outside the window and is not a copy of the anchor. With ``far_differs``, it also
    has another action.
    """

    def __init__(self, demos: Demonstrations, window: int, *, far_differs: bool = False) -> None:
        self.demos, self.window, self.far_differs = demos, window, far_differs
        usable = []
        for at in range(0, len(demos), CHUNK):
            _, same, other = self._neighbours(np.arange(at, min(at + CHUNK, len(demos))))
            usable.append(same.any(axis=1) & other.any(axis=1))
        self.anchors = np.flatnonzero(np.concatenate(usable))
        if len(self.anchors) == 0:
            raise ProtoxError(
                f"No step has both a step with the same action and one with another within "
                f"{window} steps of it, so there is nothing to pre-train on. Use demonstrations "
                "whose episodes have several steps and more than one action."
            )

    def near(self, anchors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether other steps are within their anchors' windows."""
        ids, times = self.demos.episode_ids, self.demos.times
        return (ids[anchors] == ids[others]) & (abs(times[anchors] - times[others]) <= self.window)

    def far(self, anchors: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether other steps can be their anchors' far negatives."""
        keys, actions = self.demos.state_keys, self.demos.actions
        fit = ~self.near(anchors, others) & (keys[anchors] != keys[others])
        return fit & (actions[anchors] != actions[others]) if self.far_differs else fit

    def _neighbours(self, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The steps around each anchor, (anchors, 2 * window + 1), and two masks over them."""
        anchors = anchors[:, None]
        around = anchors + np.arange(-self.window, self.window + 1)
        steps = around.clip(0, len(self.demos) - 1)
        near = self.near(anchors, steps) & (steps == around) & (steps != anchors)
        same = self.demos.actions[steps] == self.demos.actions[anchors]
        return steps, near & same, near & ~same

    def sample(self, count: int, generator: np.random.Generator) -> np.ndarray:
        """Steps (4, count): anchors, positives, near negatives and far negatives."""
        anchors = generator.choice(self.anchors, count)
        steps, same, other = self._neighbours(anchors)
        lots = 1 + generator.random(steps.shape)  # the highest allowed lot wins
        positives = steps[np.arange(count), (lots * same).argmax(axis=1)]
        near_negatives = steps[np.arange(count), (lots * other).argmax(axis=1)]
        far_negatives = anchors.copy()
        for _ in range(ATTEMPTS):
            unfit = ~self.far(anchors, far_negatives)
            if not unfit.any():
                return np.stack([anchors, positives, near_negatives, far_negatives])
            far_negatives[unfit] = generator.integers(len(self.demos), size=unfit.sum())
        raise ProtoxError(
            "Nearly all the states are identical, so no far negative can be found. If you "
            "recorded them yourself, copy each frame: an emulator may reuse its screen buffer."
        )


def quadruplet_loss(latents: torch.Tensor, near_margin: float, far_margin: float) -> torch.Tensor:
    """The mean loss of quadruplets whose latent means are (4, quadruplets, latent)."""
    anchor, others = latents[0], latents[1:]
    positive, near, far = (others - anchor).square().sum(dim=-1)
    return ((positive - near + near_margin).relu() + (positive - far + far_margin).relu()).mean()


def paired_loss(latents: torch.Tensor, near_margin: float, far_margin: float) -> torch.Tensor:
    """Another reading of that loss, whose second hinge measures between the two negatives."""
    pairs = latents[[0, 0, 2]] - latents[1:]
    positive, near, far = pairs.square().sum(dim=-1)
    return ((positive - near + near_margin).relu() + (positive - far + far_margin).relu()).mean()
