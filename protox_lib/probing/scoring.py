"""Every figure of the paper's three tables, for one encoder."""

from typing import NamedTuple

import numpy as np
import torch
from sklearn.base import ClassifierMixin
from sklearn.dummy import DummyClassifier

from protox_lib.agents.policy import run_network
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.evaluation.agreement import unseen_steps
from protox_lib.evaluation.intervals import Estimate
from protox_lib.probing.forward_model import ForwardModel, component_correlation
from protox_lib.probing.labels import ABSENT, buckets, positions
from protox_lib.probing.probes import Labelled, accuracy, balanced_accuracy, fit_probe, on_screen


class Embedded(NamedTuple):
    """Frames with their embeddings, (steps, features)."""

    demos: Demonstrations
    embeddings: np.ndarray

    def labelled(self, variable: str) -> Labelled:
        """The embeddings, and the variable's buckets."""
        return self.embeddings, buckets(self.demos, variable)


def embed(encoder: torch.nn.Module, demos: Demonstrations) -> Embedded:
    """φ(x) for every frame."""
    return Embedded(demos, run_network(encoder, demos.states).cpu().double().numpy())


def majority_probe(train: Labelled, val: Labelled) -> ClassifierMixin:
    """The control that never looks: the most common bucket of the training set."""
    return DummyClassifier(strategy="most_frequent").fit(*on_screen(*train))


def shuffled_probe(train: Labelled, val: Labelled) -> ClassifierMixin:
    """The control for a probe's own power: the same labels, on the wrong frames."""
    shuffle = np.random.default_rng(0).permutation
    return fit_probe((train[0], shuffle(train[1])), (val[0], shuffle(val[1])))


def probe_metrics(
    probe: ClassifierMixin, variable: str, test: Embedded, known: list[Demonstrations]
) -> dict[str, Estimate]:
    """Tables 1 and 2: accuracy on all frames, bucket by bucket, and on frames not in ``known``."""
    columns = *test.labelled(variable), test.demos.episode_ids
    metrics = {
        f"probe_accuracy/{variable}": accuracy(probe, *columns),
        f"balanced_accuracy/{variable}": balanced_accuracy(probe, *columns),
    }
    unseen = unseen_steps(test.demos, known)
    if (columns[1][unseen] != ABSENT).any():
        metrics[f"unseen_accuracy/{variable}"] = accuracy(probe, *(c[unseen] for c in columns))
    return metrics


def prediction_metrics(
    variables: tuple[str, ...], train: Embedded, val: Embedded, test: Embedded
) -> dict[str, Estimate]:
    """Table 3: the first component of true embeddings, and of those predicted 1 to 10 steps on."""
    model, metrics = ForwardModel.fit(train.embeddings, train.demos), {}
    rollouts = [model.roll_out(part.embeddings, part.demos) for part in (val, test)]
    for variable in variables:
        places = [positions(part.demos, variable) for part in (val, test)]
        for kind in "true", "predicted":
            pairs = []
            for part, place, (predicted, steps) in zip((val, test), places, rollouts, strict=True):
                points = part.embeddings[steps] if kind == "true" else predicted
                pairs.append((np.concatenate(points), place[steps].ravel()))
            episodes = test.demos.episode_ids[rollouts[1][1]].ravel()
            correlation = component_correlation(pairs[0], pairs[1], episodes)
            metrics[f"spearman_{kind}/{variable}"] = correlation
    return metrics
