"""Typical mistakes, each put into the chapter's own solution, and what the check says of them."""

import pytest
from chapters import exercises

# For each check: a piece of the solution, what a student might write, and words of the diagnosis.
MISTAKES = {
    "check_flip_points": [
        (") + 1", ")", "one too early"),
        ("changed & same_episode", "changed", "starts a new episode"),
        ("actions[1:] != actions[:-1]", "np.diff(actions) > 0", "higher number"),
        ("np.flatnonzero(changed & same_episode) + 1", "changed & same_episode", "a mask"),
        (
            "np.flatnonzero(changed & same_episode) + 1",
            "np.flatnonzero(actions != np.roll(actions, 1))",
            "wrap round",
        ),
    ],
    "check_sensitivity": [
        ("right[flips - 1] & ", "", "step before"),
        (" & right[flips]", "", "one side"),
        (" & ", " | ", "accept less"),
        ("np.mean(", "np.sum(", "number of flips caught"),
    ],
}


@pytest.mark.parametrize(
    ("check", "old", "new", "words"),
    [(check, *mistake) for check, mistakes in MISTAKES.items() for mistake in mistakes],
)
def test_mistake_is_named(check, old, new, words):
    assert words in exercises()[check].diagnosis(old, new)
