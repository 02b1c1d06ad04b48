"""Demonstrations from any Gymnasium environment that renders."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import gymnasium as gym
import numpy as np

from protox_lib.demos.demonstrations import stack_indices, times_in_episode
from protox_lib.demos.frames import FrameStore, PackedPictures
from protox_lib.demos.kept import KeptPlay, pack_input
from protox_lib.demos.view import StateView
from protox_lib.games.environments import (
    check_env,
    lives_in,
    name_actions,
    name_of,
    render,
    reset,
    step,
)
from protox_lib.importers.agents.choices import is_graded
from protox_lib.importers.agents.gym_agents import begin, check_agent
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.progress import progress

MAX_STEPS = 10_000_000
PICTURE_SIDE = 320  # pixels on the longer side of a kept picture
RANDOM_EPISODES, FEW_STEPS = 20, 1000
USUAL_VIEW = StateView()


def record_env(
    env: gym.Env,
    agent: Any,
    *,
    steps: int,
    view: StateView = USUAL_VIEW,
    action_names: Sequence[str] | None = None,
    random_share: float = 0.05,
    seed: int = 0,
    max_episode_steps: int | None = None,
    memory: bool = False,
) -> tuple[KeptPlay, np.ndarray, np.ndarray]:
    """Record an agent that acts on the environment's observations, whatever those are.

    Args:
        env: One environment with discrete actions, made with ``render_mode="rgb_array"``.
        agent: A function from an observation to an action or to a score for each action, or an
            object with Stable-Baselines3's ``predict``.
        steps: Steps to record.
        view: How the rendered pictures become the explainer's states.
        action_names: One name for each action. By default, the environment's own.
        random_share: Share of executed actions that are random. Labels stay the agent's choices.
        seed: Seeds the noise. The episodes' seeds count up from it.
        max_episode_steps: Cut an episode after this many steps.
        memory: ``agent()`` is called once an episode, and returns that episode's function.

    Returns:
        The demonstrations, the agent's returns, and the returns of random play. An episode that
        ``max_episode_steps`` cuts counts with what it had earned by then. One that ``steps`` cuts
        has no return, unless it is the only one.
    """
    demos, play = keep_play(
        env,
        agent,
        steps=steps,
        view=view,
        action_names=action_names,
        random_share=random_share,
        seed=seed,
        max_episode_steps=max_episode_steps,
        memory=memory,
    )
    random = _Play(env, None, 1.0, seed, play.episode_steps)
    for _ in random.run(steps):
        if len(random.returns) == RANDOM_EPISODES:
            break
    return demos, np.array(play.returns), np.array(random.returns)


def keep_play(
    env: gym.Env,
    agent: Any,
    *,
    steps: int,
    view: StateView,
    action_names: Sequence[str] | None,
    random_share: float,
    seed: int,
    max_episode_steps: int | None,
    memory: bool,
) -> tuple[KeptPlay, "_Play"]:
    """The recording of ``record_env``, with no random play."""
    space = check_env(env)
    names = name_actions(env, int(space.n), action_names)
    limit = steps if max_episode_steps is None else max_episode_steps
    if not (1 <= steps <= MAX_STEPS and limit >= 1 and 0 <= random_share <= 1 and seed >= 0):
        raise ProtoxError(
            f"Cannot record with {steps=}, {max_episode_steps=}, {random_share=} and {seed=}. "
            f"Give from 1 to {MAX_STEPS:,} steps, a share from 0 to 1, and a seed of 0 or more."
        )
    check_agent(agent)
    play = _Play(env, agent, random_share, seed, min(limit, steps), memory)
    frames, logits = FrameStore(steps, view.frame_shape), np.zeros((steps, len(names)), np.float32)
    episode_ids, inputs = np.zeros(steps, np.int64), []

    def pictures() -> Iterator[np.ndarray]:
        # Each picture is shrunk and packed before the next step, so a reused buffer does no harm.
        with progress("recording", steps, unit="step") as bar:
            for at, (observation, scores) in enumerate(play.run(steps)):
                picture = render(env)
                frames.write(at, view.shrink(picture)[None])
                logits[at], episode_ids[at] = scores, len(play.returns)
                inputs.append(pack_input(observation))
                yield picture if any(view.crop) else _small(picture)  # a crop counts pixels
                bar.update()

    packed = PackedPictures.pack(pictures())
    if steps > 1 and all(np.array_equal(packed[0], packed[at]) for at in range(1, steps)):
        warnings.warn("Every rendered frame is the same. Check env.render().", stacklevel=3)
    times = times_in_episode(episode_ids)
    demos = KeptPlay(
        frames=frames,
        stacks=stack_indices(times, view.depth),
        actions=logits.argmax(axis=1),
        episode_ids=episode_ids,
        times=times,
        action_names=names,
        view=view,
        name=name_of(env),
        pictures=packed.__getitem__,
        logits=logits if is_graded(logits) else None,
        inputs=inputs,
        outcomes={name: np.array(column) for name, column in play.outcomes.items()},
    )
    return demos, play


def whole_games(
    env: gym.Env,
    agent: Any,
    *,
    games: int,
    steps: int,
    random_share: float,
    seed: int,
    memory: bool,
) -> tuple[list[float], int]:
    """The returns of at least ``games`` games, and how many were cut after ``steps`` steps.

    Short games are cheap, so more of them are played. With no agent, the play is random.
    """
    play = _Play(env, agent, 1.0 if agent is None else random_share, seed, steps, memory)
    for played, _ in enumerate(play.run(steps * max(games, RANDOM_EPISODES))):
        if len(play.returns) >= (max(games, RANDOM_EPISODES) if played < FEW_STEPS else games):
            break
    return play.returns, play.cut


@dataclass
class _Play:
    """Episode after episode. ``returns`` grows as they end, and ``outcomes`` with each step."""

    env: gym.Env
    agent: Any
    random_share: float
    seed: int
    episode_steps: int
    memory: bool = False

    def run(self, steps: int) -> Iterator[tuple[Any, np.ndarray]]:
        """Yield each observation and its scores, while the environment still shows that step."""
        self.returns: list[float] = []
        self.outcomes: dict[str, list[float]] = {"executed": [], "rewards": [], "lives": []}
        self.cut, space = 0, self.env.action_space
        assert isinstance(space, gym.spaces.Discrete)
        noise, time, score, scores = np.random.default_rng(self.seed), 0, 0.0, np.zeros(space.n)
        for _ in range(steps):
            if time == 0:
                observation, info = reset(self.env, self.seed + len(self.returns))
                mind = None if self.agent is None else begin(self.agent, space, memory=self.memory)
            scores = mind(copy.deepcopy(observation)) if mind else scores
            yield observation, scores
            action, lives = int(scores.argmax()), lives_in(info)
            if noise.random() < self.random_share:
                action = int(noise.integers(space.n))
            observation, reward, over, info = step(self.env, action + int(space.start))
            for column, value in zip(self.outcomes.values(), (action, reward, lives), strict=True):
                column.append(value)
            time, score = time + 1, score + reward
            if over or time == self.episode_steps:
                self.returns.append(score)
                time, score, self.cut = 0, 0.0, self.cut + (not over)


def _small(picture: np.ndarray) -> np.ndarray:
    factor = PICTURE_SIDE / max(picture.shape[:2])
    if factor >= 1:
        return picture
    return cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
