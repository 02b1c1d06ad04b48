"""What any check says to an answer that it has no diagnosis for."""

import importlib
import pkgutil

import numpy as np
import pytest
import torch
from chapters import exercises

import protox_lib.exercises
from protox_lib.exercises.checking import check, expect

CHECKS = {
    name: value
    for module in pkgutil.iter_modules(protox_lib.exercises.__path__, "protox_lib.exercises.")
    for name, value in vars(importlib.import_module(module.name)).items()
    if name.startswith("check_")
}


@check
def check_double(answer):
    expect(answer, {"values": np.array([1.0, 3.0])}, [2, 6], {"Squared.": [1, 9]}, about="two")


def out_of_range(values):
    doubled = 2 * values
    return doubled[7]


def in_place(values):
    values *= 2
    return values


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda values: values**2, "Not yet. Squared."),
        (
            lambda values: values + 1,
            "values = [1., 3.] the right result = [2, 6] your result = [2., 4.]",
        ),
        (lambda values: 2 * values[:, None], "have shape (2,), and yours has shape (2, 1)"),
        (lambda values: values / 0, "nan or inf"),
        (lambda values: {"doubled": 2 * values}, "not this dict"),
        (lambda values: print(2 * values), "returns nothing"),
        (lambda: 0, "raised TypeError"),
        (out_of_range, "raised IndexError at `return doubled[7]`"),
        (in_place, "changes `values`"),
        (np.array([2, 6]), "your function itself"),
    ],
)
def test_feedback_says_what_went_wrong(capsys, answer, words):
    assert check_double(answer) is False
    printed = capsys.readouterr()
    assert words in " ".join(printed.out.split()) and not printed.err


@pytest.mark.parametrize("kind", [list, tuple, np.float32, torch.tensor])
def test_any_kind_of_array_will_do(kind):
    assert check_double(lambda values: kind(2 * values))


def test_an_endless_answer_can_be_interrupted():
    def interrupted(values):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check_double(interrupted)


def test_every_check_is_used_by_a_chapter():
    assert set(CHECKS) == set(exercises())


@pytest.mark.parametrize("name", CHECKS)
def test_no_check_accepts_nonsense_or_stops_the_notebook(name):
    for result in 0, "text", [], (1, 2), (1, 2, 3), {}, np.ones((2, 2)), [[1], 2]:
        assert CHECKS[name](lambda *arguments, result=result: result) is False, result
