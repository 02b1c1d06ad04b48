"""Checks for the probing chapters: windows, a linear probe, a rollout and a neighbour probe."""

import numpy as np
from scipy.spatial.distance import cdist

from protox_lib.exercises.checking import (
    Answer,
    Mistake,
    as_numbers,
    attempt,
    away,
    check,
    expect,
    trials,
)


@check
def check_window_starts(answer: Answer) -> None:
    """``answer(episode_ids, length)``: the steps that begin ``length`` steps of one episode."""
    short = [0, 1, 2, 4, 6]
    given = {"episode_ids": np.array([0, 0, 0, 0, 1, 1, 2, 2, 2]), "length": 3}
    mistakes = {
        "Some of your windows run on into the next episode. Compare the episodes of a "
        "window's first and last step.": np.arange(7),
        "Your windows are a step too long. The last step is `start + length - 1`.": [0],
        "Your windows are a step too short. The last step is `start + length - 1`.": short,
        "Your windows are a step too short. They should hold `length` steps.": [*short, 7],
        "You miss the window that ends on the very last step.": [0, 1],
        "Those are the windows' last steps. Give their first.": [2, 3, 8],
        "That is a mask. Turn it into steps.": [1, 1, 0, 0, 0, 0, 1],
    }
    expect(answer, given, [0, 1, 6], mistakes, about="episodes of four, two and three steps")
    for generator in trials():
        length, episode = int(generator.integers(1, 7)), 0
        ids: list[int] = []
        starts: list[int] = []
        counts = [2, *generator.integers(4, size=generator.integers(4))]
        for windows in generator.permutation(counts):
            episode += int(generator.integers(1, 4))
            starts += range(len(ids), len(ids) + windows)
            ids += [episode] * (length - 1 + windows if windows else generator.integers(length))
        expect(answer, {"episode_ids": np.array(ids), "length": length}, starts)


def _guesses(answer: Answer, known: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    guesses = as_numbers(attempt(answer, {"known": known, "labels": labels, "new": new}))
    if guesses is None:
        raise Mistake("Return the guesses alone, as one array of buckets.")
    if guesses.shape != (len(new),):
        raise Mistake(
            f"Give one bucket for each of the {len(new)} new frames. Yours has shape "
            f"{guesses.shape}: call `predict`, on `new`."
        )
    if (guesses % 1).any():
        raise Mistake("Your guesses are not whole numbers. A bucket is a class: use a classifier.")
    if (guesses == -1).any():
        raise Mistake("You predict -1, which means off screen. Leave those frames out of the fit.")
    return guesses


@check
def check_probe(answer: Answer) -> None:
    """``answer(known, labels, new)``: a linear classifier's bucket for each new embedding."""
    generator = np.random.default_rng(0)
    truth = np.arange(400) % 4
    points = np.c_[truth + generator.normal(0, 0.05, 400), generator.normal(size=400)]
    known, labels, new = points[:300], truth[:300], points[300:]
    if (_guesses(answer, known, labels, new) != truth[300:]).mean() > 0.1:
        raise Mistake(
            "One feature is the bucket itself here, and still you miss it. Fit on `known`."
        )
    _guesses(answer, known, np.where(labels == 0, -1, labels), new)  # refuses any guess of -1
    if (_guesses(answer, known / 1000, labels, new / 1000) != truth[300:]).mean() > 0.1:
        raise Mistake(
            "Your probe fails when the features are small, because the penalty on its weights "
            "then decides everything. Standardise the features first."
        )
    if (_guesses(answer, known, labels, new[truth[300:] == 3]) != 3).mean() > 0.1:
        raise Mistake(
            "Your guess for a frame depends on the other new frames. Scale `new` by the mean and "
            "spread of `known`, not by its own."
        )
    corners = generator.normal(size=(400, 2))
    crossed = (corners[:, 0] * corners[:, 1] > 0).astype(int)
    guesses = _guesses(answer, corners[:300], crossed[:300], corners[300:])
    if (guesses == crossed[300:]).mean() > 0.8:
        raise Mistake(
            "Your probe solves a problem that no straight cut can, so it is not linear. It would "
            "get the credit for work that the encoder did not do."
        )
    for generator in trials(4):
        count = generator.integers(3, 8)
        buckets = np.r_[-1, 0, 1, 2 + generator.choice(14, count - 3, replace=False)]
        centres = np.roll(np.eye(count, count + 2), generator.integers(3), axis=1) * 9
        kinds, asked = generator.permutation(12 * count) % count, np.arange(1, count)
        known = centres[kinds] + generator.normal(size=(len(kinds), count + 2))
        if (_guesses(answer, known, buckets[kinds], centres[asked]) != buckets[asked]).any():
            raise Mistake(
                f"The buckets {buckets[asked].tolist()} lie far apart here, and still you miss "
                "one. Use every feature, keep every label but -1, and return the labels themselves."
            )


@check
def check_roll_out(answer: Answer) -> None:
    """``answer(first, actions, carry, push)``: the embeddings that a linear model predicts."""
    given = {
        "first": np.array([1.0, 0.0]),
        "actions": np.array([0, 1, 0]),
        "carry": np.array([[1.0, 0.0], [2.0, 1.0]]),
        "push": np.array([[0.0, 0.0], [5.0, 0.0]]),
    }
    mistakes = {
        "Every prediction starts from `first`. Feed each one back in.": [[1, 2], [6, 2], [1, 2]],
        "`first` is no prediction. Leave it out.": [[1, 0], [1, 2], [6, 4], [6, 16]],
        "You keep each embedding before its step. Keep it after.": [[1, 0], [1, 2], [6, 4]],
        "The actions have no effect. Add `push[action]`.": [[1, 2], [1, 4], [1, 6]],
        "The matrix is on the wrong side. Use `carry @ embedding`.": [[1, 0], [6, 0], [6, 0]],
        "Multiply first, and add the push afterwards.": [[1, 2], [6, 14], [6, 26]],
        "That is the last prediction alone. Keep them all.": [6, 16],
    }
    expect(answer, given, [[1, 2], [6, 4], [6, 16]], mistakes, about="two features and three steps")
    for generator in trials():
        steps, size = generator.integers(1, 7, 2)
        path, carry = generator.normal(size=(steps + 1, size)), generator.normal(size=(size, size))
        actions, push = generator.permutation(7)[:steps], generator.normal(size=(7, size))
        push[actions] = path[1:] - path[:-1] @ carry.T  # whatever keeps the model on the path
        model = {"first": path[0], "actions": actions, "carry": carry, "push": push}
        expect(answer, model, path[1:])


@check
def check_neighbour_probe(answer: Answer) -> None:
    """``answer(known, labels, new)``: the label of each new point's nearest known one."""
    given = {
        "known": np.array([[0.0, 0.0], [3.0, 0.0], [2.0, 2.0], [9.0, 9.0]]),
        "labels": np.array([5, 6, 7, 8]),
        "new": np.array([[0.0, 1.0], [5.0, 2.0], [1.0, 5.0]]),
    }
    mistakes = {
        "Those are the neighbours' places in `known`. Give their labels.": [0, 1, 2],
        "You pick the furthest point, or the largest dot product. Pick the nearest.": [8, 8, 8],
        "You add up absolute differences. ProtoX uses the Euclidean distance.": [5, 7, 7],
        "You find a new point for each known one. Minimise along the other axis.": [5, 6, 5, 6],
    }
    expect(answer, given, [5, 6, 7], mistakes, about="four known points in a plane")
    for generator in trials():
        count, size = generator.integers([2, 1], [9, 5])
        known, labels = generator.normal(size=(count, size)), generator.integers(16, size=count)
        # A point that is less than half way to any other known point keeps its neighbour.
        homes = generator.integers(count, size=generator.integers(1, 9))
        room = np.sort(cdist(known[homes], known))[:, 1] / 2
        new = away(known[homes], 0.95 * room, generator)
        expect(answer, {"known": known, "labels": labels, "new": new}, labels[homes])
