"""Checks for making demonstrations: stacking frames, and recording an agent."""

from typing import Any

import numpy as np

from protox_lib.exercises.checking import (
    Answer,
    Mistake,
    Named,
    attempt,
    check,
    expect,
    matches,
    trials,
)


@check
def check_state(answer: Answer) -> None:
    """``answer(frames, times, step)``: the step's last four frames, oldest first."""
    play = {"frames": np.arange(10, 19), "times": np.array([0, 1, 2, 3, 4, 5, 0, 1, 2])}
    given = {**play, "step": 4}
    mistakes: Named = {
        "The newest frame is missing. A slice stops before its end.": [10, 11, 12, 13],
        "That is only three frames. A slice stops before its end.": [11, 12, 13],
        "The order is reversed. The oldest frame comes first.": [14, 13, 12, 11],
        "Those frames lie in the future. A state ends at `step`.": [14, 15, 16, 17],
        "Those are positions. Use them to index `frames`.": [1, 2, 3, 4],
    }
    expect(answer, given, [11, 12, 13, 14], mistakes, about="one number for each frame")
    given = {**play, "step": 7}
    mistakes = {
        "You reach into the episode before. Go back `times[step]` steps at most.": [14, 15, 16, 17],
        "The state is too short. Repeat the episode's first frame to fill it.": [16, 17],
        "Fill with the episode's first frame. Black would look like a flash.": [0, 0, 16, 17],
        "`times` counts from the start of each episode, and `frames` from the start of the "
        "first. Index `frames` with steps.": [10, 10, 10, 11],
    }
    expect(answer, given, [16, 16, 16, 17], mistakes, about="a step early in the second episode")
    expect(answer, {**play, "step": 0}, [10, 10, 10, 10], {}, about="the very first step")
    for generator in trials():
        before, age, later = generator.integers(7, size=3).tolist()
        episode = list(generator.integers(99, size=(age + 1, 1, 2)))  # as far as the step
        others = list(generator.integers(99, size=(before + later, 1, 2)))
        frames = np.array(others[:before] + episode + others[before:])
        times = np.r_[:before, : age + 1 + later]
        right = ([episode[0]] * 3 + episode)[-4:]
        expect(answer, {"frames": frames, "times": times, "step": before + age}, right)


class _Counter:
    """An environment that shows a count, in a screen buffer that it reuses as emulators do.

    Odd episodes end by the game's rules, and even ones run out of time.
    """

    def __init__(self, lengths: list[int]) -> None:
        self.ends = [10 * episode + length for episode, length in enumerate(lengths, start=1)]
        self.screen, self.count, self.episodes = np.zeros((1, 1, 3), np.uint8), 0, 0
        self.given: list[Any] = []

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        np.random.SeedSequence(seed)  # refuses a negative seed, as Gymnasium does
        self.episodes += 1
        self.count = 10 * self.episodes
        return self.count, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        if self.episodes == 0:
            raise Mistake("Call `env.reset()` before the first step.")
        if self.count in self.ends:
            flag = "terminated" if self.episodes % 2 else "truncated"
            raise Mistake(f"You stepped an episode that had ended. Reset when `{flag}` is true.")
        self.given.append(action)
        self.count += 1
        over, odd = self.count in self.ends, self.episodes % 2 == 1
        return self.count, 0.0, over and odd, over and not odd, {}

    def render(self) -> np.ndarray:
        self.screen[:] = self.count
        return self.screen


@check
def check_recording(answer: Answer) -> None:
    """``answer(env, agent, steps)``: pictures, the actions chosen on seeing them, episode ids."""
    _record(answer, [2, 2, 2], 5)
    for generator in trials():
        lengths = generator.integers(1, 6, 5).tolist()
        _record(answer, lengths, int(generator.integers(2, sum(lengths) + 1)))


def _record(answer: Answer, episodes: list[int], steps: int) -> None:
    env = _Counter(episodes)
    seen = [count for end in env.ends for count in range(end - end % 10, end)][:steps]
    chosen, ids = [count + 100 for count in seen], [count // 10 - 1 for count in seen]
    result = attempt(answer, {"env": env, "agent": lambda count: count + 100, "steps": steps})
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise Mistake("Return three things: the pictures, the actions and the episode ids.")
    pictures, actions, episode_ids = result
    lengths = [len(part) if hasattr(part, "__len__") else 0 for part in result]
    if lengths != [steps] * 3:
        raise Mistake(f"{steps} steps need {steps} of each, and your three results hold {lengths}.")
    if not matches(env.given[:steps], chosen):
        raise Mistake(
            "The agent did not act on the newest observation. Keep the one that `env.step` "
            "returns, and the one that `env.reset` returns."
        )
    if not matches(actions, chosen):
        raise Mistake("The actions that you return are not the ones that the agent chose.")
    if any(np.shape(picture) != env.screen.shape for picture in pictures):
        raise Mistake("A picture is what `env.render()` returns. The observation is for the agent.")
    shown = [int(np.max(picture)) for picture in pictures]
    if len(set(shown)) == 1:
        raise Mistake(
            "All the pictures are the same. The environment draws into one array again and "
            "again, so keep a `.copy()` of each."
        )
    if shown != seen:
        raise Mistake(
            "The pictures and the actions are out of step. Render before `env.step`, so that a "
            "picture shows what the agent saw and not what its action led to."
        )
    if not matches(episode_ids, ids):
        raise Mistake(
            f"Episodes of {episodes} steps should give the ids {ids}, and yours are "
            f"{np.asarray(episode_ids).tolist()}. Count up after an episode's last step is stored."
        )
