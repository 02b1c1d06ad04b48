import numpy as np
from otter.test_files import test_case

OK_FORMAT = False
name = "2d"


def run(dagger, rounds):
    """Policies are numbered from 1, and policy n visits the states 10 n and 10 n + 1."""
    datasets = []

    def fit(states, actions):
        datasets.append(sorted(zip(states[:, 0], actions, strict=True)))
        return len(datasets)

    def visit(policy):
        return np.array([[10 * policy, 0], [10 * policy + 1, 0]])

    shown = np.array([[1, 0], [2, 0], [2, 0]])
    return dagger(shown, lambda states: states[:, 0] % 7, fit, visit, rounds), datasets


@test_case(points=4, hidden=True)
def every_policy_is_returned(dagger):
    for rounds in (0, 1, 4):
        assert list(run(dagger, rounds)[0]) == list(range(1, rounds + 2))


@test_case(points=8, hidden=True)
def each_learns_from_all_that_came_before(dagger):
    pairs = [(state, state % 7) for state in (1, 2, 2, 10, 11, 20, 21, 30, 31)]
    assert run(dagger, 3)[1] == [pairs[:count] for count in (3, 5, 7, 9)]
