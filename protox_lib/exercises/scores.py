"""Checks for the ways to score a copy: fidelity, flip points, sensitivity and unseen fidelity."""

import numpy as np

from protox_lib.exercises.checking import Answer, Named, check, expect, trials

ACTIONS = 6


def _changed(actions: np.ndarray, where: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Other actions at the steps that the mask marks, and the same ones elsewhere."""
    return (actions + where * generator.integers(1, ACTIONS, len(actions))) % ACTIONS


@check
def check_fidelity(answer: Answer) -> None:
    """``answer(chosen, actions)``: the share of steps at which the two agree."""
    given = {"chosen": np.array([0, 1, 5, 2, 2]), "actions": np.array([0, 1, 3, 2, 0])}
    mistakes = {
        "That is the number of agreements. Divide it by the number of steps.": 3,
        "That is a percentage. Give a share from 0 to 1.": 60,
        "That is the share of steps at which the two disagree.": 2 / 5,
        "That says whether they agree at each step. Now take the mean.": [1, 1, 0, 1, 0],
        "Actions are names, not amounts, so their difference means nothing. Ask whether "
        "they are equal.": 4 / 5,
    }
    expect(answer, given, 3 / 5, mistakes, about="three agreements in five steps")
    for generator in trials():
        hits, misses = generator.permutation([generator.integers(1, 12), generator.integers(12)])
        actions = generator.integers(ACTIONS, size=hits + misses)
        chosen = _changed(actions, generator.permutation(len(actions)) < misses, generator)
        expect(answer, {"chosen": chosen, "actions": actions}, hits / len(actions))


@check
def check_flip_points(answer: Answer) -> None:
    """``answer(actions, episode_ids)``: the steps at which the action has just changed."""
    given = {"actions": np.array([0, 0, 2, 2, 2, 1, 3]), "episode_ids": np.zeros(7, int)}
    mistakes: Named = {
        "Each step is one too early. A flip point is the first step with the new action, and "
        "entry i of a difference compares step i + 1 with step i.": [1, 4, 5],
        "Step 0 has no step before it. Index -1 and `np.roll` wrap round.": [0, 2, 5, 6],
        "You find only the changes to a higher number. Any change counts.": [2, 6],
        "That is a mask. Turn it into steps with `np.flatnonzero`.": [0, 0, 1, 0, 0, 1, 1],
        "That is a mask from step 1 on. Use `np.flatnonzero`, and add 1.": [0, 1, 0, 0, 1, 1],
        "`np.where` and `np.nonzero` give a tuple of arrays. Take its first.": [[2, 5, 6]],
    }
    expect(answer, given, [2, 5, 6], mistakes, about="one episode")
    given = {"actions": np.array([0, 1, 1, 3, 3, 0]), "episode_ids": np.array([4, 4, 4, 7, 7, 7])}
    mistakes = {
        "Step 3 starts a new episode, so the expert did not change its action there. Both "
        "steps must be in the same episode.": [1, 3, 5]
    }
    expect(answer, given, [1, 5], mistakes, about="two episodes")
    for generator in trials():
        # Each step keeps the action, flips it, or starts an episode with any action.
        kinds = generator.choice(["keep", "flip", "start"], generator.integers(1, 21))
        kinds[0] = "start"
        starts, flips = kinds == "start", kinds == "flip"
        changes = flips | starts & (generator.random(len(kinds)) < 0.7)
        actions = _changed(np.zeros(len(kinds), int), changes, generator).cumsum() % ACTIONS
        episode_ids = (starts * generator.integers(1, 4, len(kinds))).cumsum()
        expect(answer, {"actions": actions, "episode_ids": episode_ids}, flips.nonzero()[0])


@check
def check_sensitivity(answer: Answer) -> None:
    """``answer(chosen, actions, flips)``: the share of flips matched before and after."""
    given = {
        "chosen": np.array([0, 0, 2, 2, 5, 1, 1, 3, 3, 5, 4]),
        "actions": np.array([0, 0, 2, 2, 2, 1, 1, 3, 3, 0, 4]),
        "flips": np.array([2, 5, 7, 9, 10]),
    }
    mistakes = {
        "You look only at the flip point, or only ask whether the model changed its action. "
        "It must be right at the step before, too.": 4 / 5,
        "The model must be right both before and after, and you accept less.": 1,
        "You look at one side of the flip only. Use `flips - 1` and `flips`.": 3 / 5,
        "Divide by the number of flips, not of steps.": 2 / 11,
        "That is the number of flips caught. Divide it by the number of flips.": 2,
        "That is the fidelity. Look only at the flips.": 9 / 11,
    }
    expect(answer, given, 2 / 5, mistakes, about="five flips, of which two are caught")
    for generator in trials():
        flips = generator.integers(2, 5, generator.integers(1, 7)).cumsum() - 1
        steps = np.arange(flips[-1] + generator.integers(1, 4))
        actions = _changed(0 * steps, np.isin(steps, flips), generator).cumsum() % ACTIONS
        wrong, caught = generator.random(len(steps)) < 0.5, generator.integers(len(flips) + 1)
        for place, flip in enumerate(generator.permutation(flips)):
            missed = generator.permutation([True, generator.random() < 0.3])
            wrong[flip - 1 : flip + 1] = False if place < caught else missed
        arguments = {"chosen": _changed(actions, wrong, generator), "actions": actions}
        expect(answer, {**arguments, "flips": flips}, caught / len(flips))


@check
def check_unseen_fidelity(answer: Answer) -> None:
    """``answer(chosen, actions, keys, known_keys)``: fidelity on the distinct new states."""
    given = {
        "chosen": np.array([1, 0, 2, 0, 1, 0, 2, 3, 0]),
        "actions": np.array([1, 0, 2, 0, 3, 0, 0, 3, 1]),
        "keys": np.array([10, 52, 11, 52, 51, 52, 50, 12, 53]),
        "known_keys": np.array([11, 10, 12]),
    }
    mistakes = {
        "That is the plain fidelity. Leave out the states whose key is known.": 6 / 9,
        "You count each state once, but keep the known ones. Leave those out.": 4 / 7,
        "State 52 is new, but you count it three times. Keep each key once.": 3 / 6,
        "You kept the states that were seen. Keep the others.": 1,
        "Divide by the number of states that you kept, not of all steps.": 1 / 9,
        "Positions among the new keys are not steps of the test set. Select from `chosen` "
        "and `actions` in the same way as from `keys`.": 3 / 4,
    }
    expect(answer, given, 1 / 4, mistakes, about="three known states and four new ones")
    for generator in trials():
        count = generator.integers(1, 7)
        hits = generator.integers(count + 1)
        new, known = np.split(generator.choice(99, count + generator.integers(6), False), [count])
        keys, wrong = [], []
        for place in generator.permutation(count):
            keys.append(new[place])
            wrong.append(place >= hits)
            for _ in range(generator.integers(3)):  # steps that must not count
                keys.append(generator.choice([*keys, *known]))
                wrong.append(generator.random() < 0.5)
        actions = generator.integers(ACTIONS, size=len(keys))
        arguments = {"chosen": _changed(actions, np.array(wrong), generator), "actions": actions}
        expect(answer, {**arguments, "keys": np.array(keys), "known_keys": known}, hits / count)
