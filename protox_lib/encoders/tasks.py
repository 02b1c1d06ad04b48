"""Tasks whose labels come free with the play: three of Supervise Thyself's, and one more."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.objectives import (
    Classification,
    Encoder,
    Look,
    Loss,
    MultiHead,
    Objective,
    Samples,
    window_starts,
)

INTERVALS = np.array([(0, 0), (1, 1), (2, 2), (3, 4), (5, 9)])  # steps apart, ends included


class InverseModel(Classification):
    """Which action led from one frame to the next?

    If ``balanced``, every action is asked about equally often, however rarely it was taken.
    """

    frames, span = 2, 2

    def __init__(self, encoder: Encoder, train: Demonstrations, *, balanced: bool = False) -> None:
        self.classes = len(train.action_names)
        super().__init__(encoder, train)
        actions = train.actions[self.starts]
        rarity = 1 / np.bincount(actions)[actions]
        self.chances = rarity / rarity.sum() if balanced else None

    def sample(self, count: int, generator: np.random.Generator) -> Samples:
        before = generator.choice(self.starts, count, p=self.chances)
        return Samples(np.stack([before, before + 1]), self.demos.actions[before])


class TupleVerification(Classification):
    """Are three frames in order? Of five evenly spaced ones, (b, c, d) is; with a or e, not."""

    frames, span, classes = 3, 10, 2

    def sample(self, count: int, generator: np.random.Generator) -> Samples:
        a, b, c, d, e = generator.choice(self.starts, count) + 2 * np.arange(5)[:, None]
        middle = np.choose(generator.integers(4, size=count), [c, c, a, e])  # 2 : 1 : 1
        return Samples(np.stack([b, middle, d]), (middle == c).astype(int))


class TemporalDistance(Classification):
    """How many steps lie between two frames, to within one of five intervals?"""

    frames, span, classes = 2, 10, len(INTERVALS)

    def sample(self, count: int, generator: np.random.Generator) -> Samples:
        labels = generator.integers(len(INTERVALS), size=count)
        least, most = INTERVALS[labels].T
        apart = generator.integers(least, most, endpoint=True)
        first = generator.choice(self.starts, count)
        return Samples(np.stack([first, first + apart]), labels)


class Matching(Objective):
    """Which frame of the batch comes next? A contrastive task, and not one of the paper's.

    To tell a frame's successor from dozens of others, an embedding needs everything that varies.
    """

    frames = 2

    def __init__(self, encoder: Encoder, train: Demonstrations) -> None:
        super().__init__(encoder, train)
        self.starts = window_starts(train, 2)
        self.change = nn.Linear(encoder.feature_count, encoder.feature_count)

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        before = generator.choice(self.starts, count)
        now, after = self.encoder(look(np.r_[before, before + 1])).chunk(2)
        expected = now + 0.1 * self.change(now)  # little changes in one step
        distances = torch.cdist(expected.float(), after.float()).square()
        logits = -4 * distances / self.encoder.feature_count
        labels = torch.arange(count, device=logits.device)
        loss = nn.functional.cross_entropy(logits, labels)
        return loss, {"loss": loss, "accuracy": (logits.argmax(dim=1) == labels).float().mean()}


def multi_head(
    encoder: Encoder, train: Demonstrations, *, balanced: bool = False, matching: bool = True
) -> Objective:
    """The paper's three tasks on one encoder, which it leaves as future work, and matching."""
    heads: dict[str, Objective] = {
        "inverse": InverseModel(encoder, train, balanced=balanced),
        "tuple": TupleVerification(encoder, train),
        "tdc": TemporalDistance(encoder, train),
    }
    if matching:
        heads["matching"] = Matching(encoder, train)
    # With equal shares, the inverse model never got started in a run as short as the book's.
    return MultiHead(heads, shares={"tuple": 0.25, "tdc": 0.25})


TASKS: dict[str, Callable[[Encoder, Demonstrations], Objective]] = {
    "inverse": InverseModel,
    "tuple": TupleVerification,
    "tdc": TemporalDistance,
    "matching": Matching,
    "multi-head": multi_head,
}
