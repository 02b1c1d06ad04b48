"""Checks for the tools that question a model: neighbours, maps, removals and experiments."""

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from protox_lib.exercises.checking import (
    Answer,
    Mistake,
    Named,
    check,
    expect,
    expect_nearest,
    tensors,
    trials,
)


@check
def check_neighbours(answer: Answer) -> None:
    """``answer(points, episode_ids, times)``: each step's nearest step from another moment."""
    given = {
        "points": torch.tensor([[0.0], [1.0], [3.0], [-1.5], [10.0]]),
        "episode_ids": torch.tensor([0, 0, 0, 1, 1]),
        "times": torch.tensor([0, 1, 50, 2, 60]),
    }
    mistakes: Named = {
        "Every step is its own neighbour. Rule out the steps of the same moment with an "
        "infinite distance.": [0, 1, 2, 3, 4],
        "Steps 0 and 1 choose each other, but they are the same moment. Rule out every step "
        "within 30 in the same episode, before or after.": [1, 0, 1, 0, 2],
        "You rule out the whole episode. Allow its steps more than 30 away.": [3, 3, 3, 0, 2],
        "You rule out other episodes' steps because their times are close. Times can be "
        "compared only within an episode.": [2, 2, 1, 2, 1],
        "You ask for another episode and a distant time. Either is enough.": [4, 4, 3, 2, 1],
        "You allow only earlier steps. Take the absolute value of the time gap.": [3, 3, 1, 0, 2],
        "You allow only later steps. Take the absolute value of the time gap.": [3, 2, 3, 0, 2],
    }
    expect(answer, given, [3, 2, 1, 0, 2], mistakes, about="five points on a line")
    given = {
        "points": torch.tensor([[0.0], [1.0], [3.0], [9.0]]),
        "episode_ids": torch.tensor([0, 0, 0, 1]),
        "times": torch.tensor([0, 30, 31, 0]),
    }
    mistakes = {
        "A step that is exactly 30 away is still the same moment.": [1, 0, 0, 2],
        "A step that is 31 away is another moment, and is allowed.": [3, 3, 3, 2],
    }
    expect(answer, given, [2, 3, 0, 2], mistakes, about="steps that are 30 and 31 apart")
    for generator in trials():
        count, size = generator.integers([4, 1], [12, 4])
        points = generator.normal(0, generator.choice([0.1, 1, 1000]), (count, size))
        # A moment is a burst of steps. The bursts of an episode are more than 30 steps apart.
        moments = generator.permutation(count) % generator.integers(2, 7)
        times = moments % 2 * 61 + generator.choice(31, count, replace=False)
        arguments = tensors(points=points, episode_ids=moments // 2, times=times)
        expect_nearest(answer, arguments, points, points, np.not_equal.outer(moments, moments))


def _map(*changes: int) -> np.ndarray:
    """For each pixel of a 3 by 3 map, the mean of the changes of the 2 by 2 windows over it."""
    covers = np.array([[1, 0], [0.5, 0.5], [0, 1]])
    return covers @ np.reshape(changes, (2, 2)) @ covers.T


@check
def check_occlusion_map(answer: Answer) -> None:
    """``answer(score, state, starts, window)``: the mean change of the windows over each pixel."""

    def score(state: np.ndarray) -> float:
        return 4.0 * state[0, 0, 1] - 2.0 * state[1, 2, 2]

    scene = {"score": score, "state": np.ones((2, 3, 3), np.uint8)}
    covers = np.outer([1, 2, 1], [1, 2, 1])
    right, signed = _map(4, 4, 0, 2), _map(4, 4, 0, -2)
    total, last = right * covers, np.array([[4, 4, 4], [0, 2, 2], [0, 2, 2]])
    about = "a score of 4 * state[0, 0, 1] - 2 * state[1, 2, 2]"
    mistakes: Named = {
        "That is the sum. Divide each pixel by the number of windows that cover it.": total,
        "Fewer windows cover a pixel at the edge. Count them for each pixel.": total / 4,
        "Some changes are negative. Take the absolute value.": signed,
        "Most changes are negative. Take the absolute value.": -signed,
        "Rows and columns are swapped.": right.T,
        "You hide the window in the first frame only. Hide it in all.": _map(4, 4, 0, 0),
        "You hide the window in the last frame only. Hide it in all.": _map(0, 0, 0, 2),
        "Earlier windows stay hidden. Make a fresh copy for each.": _map(4, 4, 4, 2),
        "That is the score itself. Measure its change.": _map(-2, -2, 2, 4),
        "Each window overwrites the last. Add the changes up.": last / covers,
        "The map has the state's type, uint8, which drops fractions. Use floats.": total // covers,
    }
    expect(answer, {**scene, "starts": [0, 1], "window": 2}, right, mistakes, about=about)
    empty = "A slice that starts at -1 counts from the far end, and is empty. Clip the start at 0."
    given = {**scene, "starts": [-1, 1], "window": 2}
    mistakes = {
        empty: [[np.nan] * 3, [np.nan, 2, 2], [np.nan, 2, 2]],
        "A window that hangs over the edge is cut off there, and yours slides inside. Clip "
        "its start, and leave its end.": right,
    }
    expect(answer, given, [[0, 4, 4], [0, 2, 2], [0, 2, 2]], mistakes, about=about)
    for generator in trials():
        _occlude_one_pixel(answer, generator)


def _occlude_one_pixel(answer: Answer, generator: np.random.Generator) -> None:
    """If a score reads one pixel, its map is a profile down the rows times one along them."""
    frames, size, window = generator.integers([1, 3, 1], [4, 7, 4]).tolist()
    starts = list(range(-generator.integers(window), size, generator.integers(1, window + 1)))
    state = generator.integers(1, 256, (frames, size, size), dtype=np.uint8)
    pixel, gain = tuple(generator.integers(state.shape).tolist()), generator.normal()
    over = np.array([[0 <= at - start < window for start in starts] for at in range(size)])
    profiles = (over[:, over[at]].sum(axis=1) / over.sum(axis=1) for at in pixel[1:])
    scene = {"score": lambda state: 7 + gain * float(state[pixel]), "state": state}
    right = abs(gain) * float(state[pixel]) * np.outer(*profiles)
    try:
        expect(answer, {**scene, "starts": starts, "window": window}, right)
    except Mistake as mistake:
        raise Mistake(f"{mistake}\nThe score was 7 + {gain:.4f} * state{list(pixel)}.") from None


@check
def check_removals(answer: Answer) -> None:
    """``answer(similarities, weights, action, rival)``: what to remove so that the rival leads."""
    # The terms of the lead are 0.45, 1, 2, -0.08 and -1.32.
    given = {
        "similarities": np.array([0.9, 0.2, 0.5, 0.8, 0.6]),
        "weights": np.array([[2.5, 0, 0, 0.1, 2.2], [0, 1, 0, 0, 0], [3, 5, 4, 0, 0]]),
        "action": 2,
        "rival": 0,
    }
    mistakes: Named = {
        "Prototype 0 gives the most evidence, but nearly as much to the rival. Rank by the "
        "term of the lead, which uses the gap between the two weights.": [0, 2],
        "You rank by weight alone. A term is a similarity times a gap.": [1, 2],
        "You stop one too soon: the action still leads. Include the removal that tips it.": [2],
        "You stop one too late: the rival led already.": [2, 1, 0],
        "Prototype 4 speaks for the rival, so removing it widens the lead. Rank by the signed "
        "term.": [2, 4, 1, 0],
        "That is the number of removals. Return the prototypes themselves.": 2,
    }
    expect(answer, given, [2, 1], mistakes, about="a lead of 2.05")
    given = {
        "similarities": np.array([0.5, 0.5, 0.5]),
        "weights": np.array([[2.0, 4.0, 0.0], [0.0, 0.0, 2.0]]),
        "action": 0,
        "rival": 1,
    }
    mistakes = {"That leaves a tie. The rival must have more evidence than the action.": [1]}
    expect(answer, given, [1, 0], mistakes, about="a removal that leaves a lead of exactly 0")
    for generator in trials():
        count = generator.integers(1, 7)
        needed, unit = generator.integers(1, count + 1), generator.choice([0.01, 1, 10])
        helping = unit * generator.uniform(0.1, 1, count).cumsum()[::-1]
        # The terms against the action outweigh those that stay, but not with one more of them.
        against = helping[needed:].sum() + generator.uniform(0.1, 0.9) * helping[needed - 1]
        terms = np.r_[helping, -against * generator.dirichlet(np.ones(generator.integers(1, 4)))]
        places = generator.permutation(len(terms))
        similarities = generator.uniform(0.1, 1, len(terms))
        weights = generator.normal(0, unit, (4, len(terms)))
        action, rival, *others = generator.permutation(4).tolist()
        weights[action, places] = weights[rival, places] + terms / similarities[places]
        weights[others] = weights[action] - unit * generator.uniform(0.1, 1, (2, len(terms)))
        head = {"similarities": similarities, "weights": weights}
        expect(answer, {**head, "action": action, "rival": rival}, places[:needed])


@check
def check_area(answer: Answer) -> None:
    """``answer(when_wrong, when_right)``: the share of pairs in which the first is higher."""
    given = {"when_wrong": np.array([4, 2, 6]), "when_right": np.array([5, 3, 2])}
    mistakes = {
        "A tie counts half, and you count it as a loss.": 5 / 9,
        "A tie counts half, and you count it as a win.": 6 / 9,
        "You compare the first with the first, and so on. Compare every pair.": 1 / 3,
        "The roles are reversed. An alarm wins if it is higher on the mistake.": 3.5 / 9,
        "That is the number of wins. Divide it by the number of pairs.": 5.5,
    }
    expect(answer, given, 5.5 / 9, mistakes, about="nine pairs, one of them tied")
    for generator in trials(15):
        wrong, right = (generator.integers(-4, 5, n) / 4 for n in generator.integers(1, 9, 2))
        area = roc_auc_score([1] * len(wrong) + [0] * len(right), np.r_[wrong, right])
        expect(answer, {"when_wrong": wrong, "when_right": right}, area)


@check
def check_intervention(answer: Answer) -> None:
    """``answer(predict, states, area, on, off)``: the share of choices that the area decides."""

    def predict(states: np.ndarray) -> np.ndarray:
        lamp, ball = np.asarray(states)[:, :, 0].transpose(2, 0, 1)
        if not np.isin(ball, pixels[:, 1]).all():
            raise Mistake("The rest of the picture has changed. Set the area and nothing else.")
        if np.ptp(lamp, axis=1).any():
            raise Mistake("The area differs between the frames of a state. Set it in every frame.")
        return np.where((lamp == 9).all(axis=1) & (ball[:, -1] < 3), 7, ball[:, -1])

    # Five states of two frames, each of two pixels: a lamp, which is on in the first, and a ball.
    pixels = np.array([[9, 0], [5, 1], [5, 2], [5, 3], [5, 4]], np.uint8)
    states = np.tile(pixels[:, None, None], (1, 2, 1, 1))
    area = np.array([[True, False]])
    given = {"predict": predict, "states": states, "area": area, "on": 9, "off": 5}
    mistakes = {
        "No choice changed. Are your two versions one array under two names?": 0,
        "Either you count the choices that stay the same, or you compare with the states as "
        "they came, where the lamp may be on already. Set it both ways.": 2 / 5,
        "You compare with the states as they came, where the lamp may be off already. Set it "
        "both ways.": 1 / 5,
        "That is the number of changes. Divide it by the number of states.": 3,
    }
    expect(answer, given, 3 / 5, mistakes, about="a lamp that decides three choices of five")
    for generator in trials():
        _switch_an_area(answer, generator)


def _switch_an_area(answer: Answer, generator: np.random.Generator) -> None:
    """The first pixel numbers a state, and the area decides for some of the numbers."""
    count, frames, size = generator.integers([1, 1, 2], [9, 4, 5])
    states = generator.integers(256, size=(count, frames, size, size), dtype=np.uint8)
    states[:, :, 0, 0] = np.arange(count)[:, None]
    area = generator.random((size, size)) < 0.4
    area[0, 0], area[-1, 0] = False, True
    on, off = generator.choice(256, 2, replace=False).tolist()
    decided, ranks = generator.integers(count + 1), generator.permutation(count)

    def predict(shown: np.ndarray) -> np.ndarray:
        numbers, inside = shown[:, 0, 0, 0].astype(int) % count, shown[:, :, area]
        if (shown != states[numbers])[:, :, ~area].any():
            raise Mistake("The rest of the picture has changed. Set the area and nothing else.")
        is_on, is_off = ((inside == level).all(axis=(1, 2)) for level in (on, off))
        if not (is_on | is_off).all():
            raise Mistake("Set every pixel of the area, to the level `on` or `off` that is given.")
        return (numbers + is_on * (ranks[numbers] < decided) * (1 + numbers % 5)) % 6

    arguments = {"predict": predict, "states": states, "area": area, "on": on, "off": off}
    expect(answer, arguments, decided / count)
