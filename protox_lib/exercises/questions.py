"""Checks for the chapters that question an agent: reliance, and a rule that names a delay."""

import numpy as np

from protox_lib.exercises.checking import Answer, Named, check, expect, trials


def _brightest(screens: np.ndarray) -> np.ndarray:
    return screens.sum(axis=1).argmax(axis=1)


def _scene(screens: np.ndarray, region: tuple[int, ...], background: np.ndarray) -> Named:
    return {"choose": _brightest, "screens": screens, "region": region, "background": background}


@check
def check_reliance(answer: Answer) -> None:
    """``answer(choose, screens, region, background)``: the share of choices that change."""
    screens = np.zeros((5, 3, 3), np.uint8)
    screens[:, 2, 0] = 5  # hiding a brighter pixel leaves column 0 the brightest
    screens[0, 0, 1] = screens[1, 0, 1] = screens[2, 0, 2] = screens[3, 1, 2] = 9
    given = _scene(screens, (1, 0, 3, 1), np.zeros((3, 3), np.uint8))
    mistakes: Named = {
        "That is the number of changes. Divide it by the number of screens.": 3,
        "That is the share of choices that stay the same.": 2 / 5,
        "No choice changed. A region is (x0, y0, x1, y1), and x counts columns, which are the "
        "last axis. Ask about both the screens and their changed copy.": 0,
    }
    expect(answer, given, 3 / 5, mistakes, about="an agent that picks the brightest column")
    screens = np.array([[[5, 9]], [[5, 8]], [[9, 1]], [[6, 9]]], np.uint8)
    given = _scene(screens, (1, 0, 2, 1), np.array([[0, 7]], np.uint8))
    mistakes = {"You fill the region with black. Fill it with the background's own pixels.": 3 / 4}
    expect(answer, given, 0, mistakes, about="a background that is not black")
    for generator in trials():
        screens = generator.integers(50, size=(30, 5, 6), dtype=np.uint8)
        background = generator.integers(50, size=(5, 6), dtype=np.uint8)
        x0, y0, x1, y1 = region = (*generator.integers(3, size=2).tolist(), 5, 4)
        inside = np.zeros((5, 6), bool)
        inside[y0:y1, x0:x1] = True
        after = _brightest(np.where(inside, background, screens))
        share = np.mean(after != _brightest(screens))
        expect(answer, _scene(screens, region, background), share)


@check
def check_delay(answer: Answer) -> None:
    """``answer(shares)``: how many of the newest screens an agent ignores, or 0 if it uses none."""
    given = {"shares": np.array([0, 0, 0.2, 0.5, 0, 0.1])}
    mistakes: Named = {
        "That is the screen that matters most. Find the newest one that matters at all.": 3,
        "That is the oldest screen that matters. The newest screen comes first.": 5,
    }
    expect(answer, given, 2, mistakes, about="an agent that is two steps late")
    given = {"shares": np.array([0.3, 0.6, 0, 0])}
    mistakes = {"You count every screen that does not matter. Only the newest ones are a delay.": 2}
    expect(answer, given, 0, mistakes, about="an agent that is on time")
    mistakes = {"An agent that uses no screen at all is not late. Return 0 for it.": 4}
    expect(answer, {"shares": np.zeros(4)}, 0, mistakes, about="an agent that uses no screen")
    for generator in trials():
        delay = int(generator.integers(6))
        older = generator.random(generator.integers(4)).round()
        expect(answer, {"shares": np.r_[[0] * delay, generator.random() / 9, older]}, delay)
