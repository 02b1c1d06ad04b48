"""A run on an agent in a Gymnasium environment: what ``explain_agent`` does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from protox_lib.demos.kept import KeptPlay
from protox_lib.demos.view import StateView
from protox_lib.evaluation.results import Row
from protox_lib.games.environments import check_env
from protox_lib.importers.agents.gym_agents import begin, is_recurrent
from protox_lib.pipeline.emulated import PLAY_SEED
from protox_lib.pipeline.record_env import keep_play, whole_games
from protox_lib.pipeline.runs import RunOptions, run_demos
from protox_lib.questions.findings import memory_note

ASKED = 200  # kept steps on which the agent is asked again


def run_env(
    env: gym.Env,
    agent: Any,
    options: RunOptions,
    *,
    view: StateView,
    action_names: Sequence[str] | None,
    random_share: float,
    memory: bool,
) -> list[Row]:
    """Record the agent, unless the run's folder has its recording already, and explain it."""
    space, preset, seed = check_env(env), options.preset, options.seed
    extra_steps = preset.extra.steps if options.uses_agent else 0
    remembers = memory or is_recurrent(agent)

    def choices(demos: KeptPlay, steps: Sequence[int]) -> np.ndarray:
        mind = begin(agent, space, memory=memory)
        return np.array([mind(demos.agent_input(step)).argmax() for step in steps])

    def is_its_play(demos: KeptPlay) -> bool:
        """A function has no fingerprint, so it must show that it would choose the same again."""
        steps = np.arange(0, len(demos), -(-len(demos) // ASKED)).tolist()
        if remembers:
            steps = np.flatnonzero(demos.episode_ids == 0)[:ASKED].tolist()
        if not all(demos.inputs[step] for step in steps):
            return False
        if not (differ := np.mean((now := choices(demos, steps)) != demos.actions[steps])):
            return True
        return differ <= 2 * np.mean(now != choices(demos, steps))  # one that chooses at random

    made = [
        str(env),
        repr(env.spec and env.spec.kwargs),
        repr(getattr(env, "observation_space", 0)),
    ]
    sizes = [preset.record, extra_steps, preset.play]
    settings = [made, sizes, view, action_names and list(action_names), random_share, seed]
    path = options.stages.path("recording", settings)
    demos, notes = KeptPlay.load(path) if path.exists() else (None, {})
    if demos is None or not is_its_play(demos):
        how: dict[str, Any] = {"random_share": random_share, "memory": memory}
        demos = keep_play(
            env,
            agent,
            steps=preset.record.steps + extra_steps,
            view=view,
            action_names=action_names,
            seed=seed,
            max_episode_steps=preset.record.max_episode_steps,
            **how,
        )[0]
        how |= {"games": preset.play.episodes, "steps": preset.play.max_steps}
        returns, cut = whole_games(env, agent, seed=seed + PLAY_SEED, **how)
        at_random, _ = whole_games(env, None, seed=seed + PLAY_SEED, **how)
        notes = {"returns": [returns, at_random], "cut": cut, "steps": preset.record.steps}
        save = demos.save
    else:
        options.say("The agent chooses as it did in this run's recording, so that is used again.")
        save = None

    def keep() -> Path:
        if save:
            save(path, notes)
        return path

    warnings = []
    if remembers and all(demos.inputs[: len(demos)]):
        late = np.flatnonzero(demos.times >= view.depth)
        late = late[:: 1 + len(late) // ASKED].tolist()
        fresh = [choices(demos, range(step + 1 - view.depth, step + 1))[-1] for step in late]
        warnings = memory_note(np.mean(fresh != demos.actions[late]), view.depth) if late else []
    for warning in warnings:
        options.say(f"Warning: {warning}")
    own, random = map(np.array, notes["returns"])
    return run_demos(
        demos,
        options,
        notes=warnings,
        returns=(own, random),
        cut=notes["cut"],
        extra_steps=extra_steps,
        keep=keep,
    )
