"""Linear probes: can a position be read off an embedding with a straight cut?"""

import warnings

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from protox_lib.evaluation.intervals import Estimate, estimate, resampled
from protox_lib.probing.labels import ABSENT, BUCKETS
from protox_lib.runtime.errors import ProtoxError

Labelled = tuple[np.ndarray, np.ndarray]  # embeddings (n, features) and their buckets (n,)
DATA_WEIGHTS = (0.03, 1.0, 30.0)  # of a frame, against the penalty on the probe's size
KEPT_VARIANCE = 1 - 1e-7  # what is left is rounding error


def on_screen(embeddings: np.ndarray, labels: np.ndarray) -> Labelled:
    """Only the frames that show the object."""
    return embeddings[labels != ABSENT].astype(np.float64), labels[labels != ABSENT]


def fit_probe(train: Labelled, val: Labelled) -> Pipeline:
    """Softmax regression on whitened embeddings. Validation data chooses the penalty."""
    train, val = on_screen(*train), on_screen(*val)
    if len(np.unique(train[1])) < 2:
        raise ProtoxError(
            "The object stays in one bucket, or is never on screen, so a probe has nothing to "
            "learn. Record more frames."
        )
    if len(val[1]) == 0:
        raise ProtoxError(
            "No new validation frame shows the object, so the probe's penalty cannot be chosen. "
            "Record more frames."
        )
    # Whitening is linear, so it adds no power. It lets the solver converge in a few dozen steps.
    whiten = PCA(KEPT_VARIANCE, whiten=True).fit(train[0])
    white, probes = whiten.transform(train[0]), []
    with warnings.catch_warnings():  # a probe that stops short only loses on validation
        warnings.simplefilter("ignore", ConvergenceWarning)
        for weight in DATA_WEIGHTS:
            weights = np.full(len(white), weight)
            classifier = LogisticRegression(max_iter=200).fit(white, train[1], weights)
            probes.append(make_pipeline(whiten, classifier))
    return max(probes, key=lambda probe: probe.score(*val))


def accuracy(
    probe: ClassifierMixin, embeddings: np.ndarray, labels: np.ndarray, episode_ids: np.ndarray
) -> Estimate:
    """The share of on-screen objects that a probe puts in the right bucket."""
    embeddings, truth = on_screen(embeddings, labels)
    return estimate(probe.predict(embeddings) == truth, episode_ids[labels != ABSENT])


def balanced_accuracy(
    probe: ClassifierMixin, embeddings: np.ndarray, labels: np.ndarray, episode_ids: np.ndarray
) -> Estimate:
    """The mean of the accuracies within each bucket that occurs, so a common one counts once."""
    embeddings, truth = on_screen(embeddings, labels)
    member = np.eye(BUCKETS)[truth]
    right = member * (probe.predict(embeddings) == truth)[:, None]

    def mean_recall(sums: np.ndarray) -> np.ndarray:
        hits, counts = sums[:, :BUCKETS], sums[:, BUCKETS:]
        return (hits / counts.clip(1)).sum(axis=1) / (counts > 0).sum(axis=1)

    return resampled(mean_recall, np.hstack([right, member]), episode_ids[labels != ABSENT], (0, 1))
