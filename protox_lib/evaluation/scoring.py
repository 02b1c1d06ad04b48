"""One evaluator for every policy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from protox_lib.agents.policy import Policy
from protox_lib.demos.actions import Choice, Numbers
from protox_lib.demos.demonstrations import CHUNK, Demonstrations
from protox_lib.demos.splits import Splits
from protox_lib.evaluation.agreement import (
    active_fidelity,
    balanced_fidelity,
    explained_variance,
    fidelity,
    lead,
    sensitivity,
    unseen_fidelity,
)
from protox_lib.evaluation.intervals import Estimate, estimate

OF_KIND = {  # the metrics that only one kind of action has
    Choice: {"balanced_fidelity": balanced_fidelity, "active_fidelity": active_fidelity},
    Numbers: {"explained_variance": explained_variance},
}


def predict(policy: Policy, demos: Demonstrations) -> np.ndarray:
    """The policy's choice in every state of ``demos``, (steps,)."""
    chunks = (demos.states[at : at + CHUNK] for at in range(0, len(demos), CHUNK))
    return np.concatenate([demos.action_kind.chosen(policy.scores(chunk)) for chunk in chunks])


def groupings(
    test: Demonstrations, *choices: np.ndarray
) -> Iterator[tuple[str, Demonstrations, list[np.ndarray]]]:
    """A metric's suffix, the steps and some models' choices: by action, and on Pong by move too."""
    yield "", test, list(choices)
    if (kind := test.action_kind).moves:
        moves = replace(test, actions=kind.move_of[test.actions], action_names=kind.move_names)
        yield "/moves", moves, [kind.move_of[each] for each in choices]


def score(policy: Policy, splits: Splits) -> dict[str, Estimate]:
    """Fidelity, unseen fidelity and sensitivity on the test set, and on Pong the same by move.

    A metric with nothing to measure, such as sensitivity without flip points, is left out.
    """
    train, val, test = splits
    return score_predictions(predict(policy, test), test, (train, val))


def score_predictions(
    predicted: np.ndarray, test: Demonstrations, known: Sequence[Demonstrations]
) -> dict[str, Estimate]:
    """``score`` for choices already made, (steps,). States in ``known`` are not unseen."""
    metrics = {}
    for suffix, demos, (chosen,) in groupings(test, predicted):
        metrics[f"fidelity{suffix}"] = fidelity(chosen, demos)
        metrics[f"unseen_fidelity{suffix}"] = unseen_fidelity(chosen, demos, known)
        metrics[f"sensitivity{suffix}"] = sensitivity(chosen, demos)
    return {name: found for name, found in metrics.items() if found.n}


def score_in_full(
    predicted: np.ndarray,
    test: Demonstrations,
    unseen: np.ndarray,
    rivals: Mapping[str, np.ndarray],
) -> dict[str, Estimate]:
    """All that a run measures from a model's choices, (steps,).

    Args:
        unseen: The test steps that count as unseen, which are the same for every model.
        rivals: The choices of other models, by name, to pair these with.
    """
    metrics = {}
    for suffix, demos, (chosen, *others) in groupings(test, predicted, *rivals.values()):
        new = demos.subset(unseen)
        metrics[f"fidelity{suffix}"] = fidelity(chosen, demos)
        metrics[f"unseen_fidelity{suffix}"] = fidelity(chosen[unseen], new)
        metrics[f"sensitivity{suffix}"] = sensitivity(chosen, demos)
        for name, metric in OF_KIND[type(demos.action_kind)].items() if len(new) else ():
            metrics[f"{name}{suffix}"] = metric(chosen[unseen], new)
        for name, other in zip(rivals, others, strict=True):
            metrics[f"lead/{name}{suffix}"] = lead(chosen[unseen], other[unseen], new)
    return {name: found for name, found in metrics.items() if found.n}


def mean_return(returns: np.ndarray) -> Estimate:
    """The mean of some episodes' returns, with its interval."""
    return estimate(returns, np.arange(len(returns)))
