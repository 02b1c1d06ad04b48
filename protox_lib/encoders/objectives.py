"""Objectives: tasks that train an encoder. All of them go through ``train_objective``."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.encoders.conv import ConvEncoder, ConvVAE
from protox_lib.encoders.kinds import Encoder as StateEncoder
from protox_lib.encoders.siamese_vae import SiameseVAE
from protox_lib.runtime.errors import ProtoxError

Encoder = ConvEncoder | StateEncoder
Look = Callable[[np.ndarray], torch.Tensor]  # steps (n,) to their states (n, channels, size, size)
Loss = tuple[torch.Tensor, dict[str, torch.Tensor]]  # what to minimise, and figures to log


class Samples(NamedTuple):
    """Questions for a classifier: ``steps`` (frames, count), and the answers, (count,)."""

    steps: np.ndarray
    labels: np.ndarray


def window_starts(demos: Demonstrations, length: int) -> np.ndarray:
    """Every step that begins ``length`` consecutive steps of one episode."""
    first = np.arange(len(demos) - length + 1)
    last, ids, times = first + length - 1, demos.episode_ids, demos.times
    starts = first[(ids[first] == ids[last]) & (times[last] - times[first] == length - 1)]
    if len(starts) == 0:
        raise ProtoxError(
            f"No episode has {length} consecutive steps, which this task needs. Use longer "
            "episodes, or another task."
        )
    return starts


class Objective(nn.Module):
    """An encoder with whatever a task puts on top of it.

    Attributes:
        frames: How many states one sample holds.
    """

    frames: int = 1

    def __init__(self, encoder: Encoder, train: Demonstrations) -> None:
        super().__init__()
        self.encoder, self.demos = encoder, train

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        """Draw ``count`` samples of the training set, and give their mean loss."""
        raise NotImplementedError


class Classification(Objective):
    """A linear classifier on the embeddings of several frames, end to end.

    A new task sets ``frames``, ``span`` and ``classes``, and writes ``sample``.

    Attributes:
        span: The consecutive steps that a sample may be drawn from.
        classes: How many answers there are.
        starts: The steps at which ``span`` steps of one episode begin.
    """

    span: int
    classes: int

    def __init__(self, encoder: Encoder, train: Demonstrations) -> None:
        super().__init__(encoder, train)
        self.starts = window_starts(train, self.span)
        self.head = nn.Linear(self.frames * encoder.feature_count, self.classes)

    def sample(self, count: int, generator: np.random.Generator) -> Samples:
        """Draw ``count`` questions with their answers."""
        raise NotImplementedError

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        steps, answers = self.sample(count, generator)
        embeddings = self.encoder(look(steps.T.ravel()))  # (count * frames, features)
        logits = self.head(embeddings.reshape(count, -1)).float()
        labels = torch.as_tensor(answers, dtype=torch.long, device=logits.device)
        loss = nn.functional.cross_entropy(logits, labels)
        return loss, {"loss": loss, "accuracy": (logits.argmax(dim=1) == labels).float().mean()}


class Reconstruction(Objective):
    """The VAE: redraw a state from a noisy code. ``vae`` is the encoder with its decoder."""

    def __init__(self, vae: ConvVAE | SiameseVAE, train: Demonstrations, beta: float = 1) -> None:
        super().__init__(vae.encoder, train)
        self.vae, self.beta = vae, beta

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        _, reconstruction, kl = self.vae(look(generator.integers(len(self.demos), size=count)))
        return reconstruction + self.beta * kl, {"reconstruction": reconstruction, "kl": kl}


class MultiHead(Objective):
    """Several objectives on one encoder. Each draws its own samples, and the losses add up.

    A head's ``share``, 1 by default, scales both its samples and its loss.
    """

    def __init__(self, heads: dict[str, Objective], shares: dict[str, float] | None = None) -> None:
        first, *others = heads.values()
        if any(other.encoder is not first.encoder for other in others):
            raise ProtoxError("The heads have different encoders. Build them all on the same one.")
        super().__init__(first.encoder, first.demos)
        self.heads = nn.ModuleDict(heads)
        self.shares: dict[str, float] = dict.fromkeys(heads, 1.0) | (shares or {})
        self.frames = round(sum(self.shares[name] * head.frames for name, head in heads.items()))

    def forward(self, look: Look, count: int, generator: np.random.Generator) -> Loss:
        losses = []
        figures: dict[str, torch.Tensor] = {}
        for name, head in self.heads.items():
            loss, terms = head(look, max(1, round(self.shares[name] * count)), generator)
            losses.append(self.shares[name] * loss)
            figures |= {f"{name}_{term}": value for term, value in terms.items()}
        return torch.stack(losses).sum(), figures
