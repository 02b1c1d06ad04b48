"""Record an agent: batches of episodes side by side, on several cores if that is worth it."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import torch

from protox_lib.agents.play import play_together
from protox_lib.agents.policy import Policy
from protox_lib.demos.recording import Episode, Protocol, Recording
from protox_lib.demos.replayer import Watcher, cache, cache_path, replay_episode
from protox_lib.demos.view import StateView
from protox_lib.games.base import Game
from protox_lib.runtime.progress import progress

SEEDS_APART = 1_000_000  # recordings with different seeds share no episode


@dataclass(frozen=True)
class RecordConfig:
    """How much to record.

    Attributes:
        steps: At least this many steps; the last episode is kept whole.
        max_episode_steps: Longer episodes are cut. More episodes give more honest intervals.
        lanes: Episodes played side by side.
    """

    steps: int = 40_000
    max_episode_steps: int = 1000
    lanes: int = 10


@functools.lru_cache(maxsize=1)  # loading a ROM takes as long as several hundred steps
def open_games(game: str, protocol: Protocol, count: int) -> list[Game]:
    """This process's emulators, which one wave of episodes after another reuses."""
    return [protocol.open(game) for _ in range(count)]


def _play_wave(
    game: str, policy: Policy, protocol: Protocol, seeds: range, max_steps: int, view: StateView
) -> Recording:
    """Play some episodes, and cache their frames so that they need no replay."""
    watchers = [Watcher(view) for _ in seeds]
    games, threads = open_games(game, protocol, len(seeds)), torch.get_num_threads()
    torch.set_num_threads(1)  # the same arithmetic, so the same actions, for any number of workers
    try:
        episodes = play_together(
            games, policy, protocol, seeds, max_steps=max_steps, watchers=watchers
        )
    finally:
        torch.set_num_threads(threads)
    for episode, watcher in zip(episodes, watchers, strict=True):
        cache(cache_path(episode, view), watcher.arrays())
    return Recording(game, "", protocol, games[0].emulator, games[0].action_names, tuple(episodes))


def record(
    game: str,
    policy: Policy,
    protocol: Protocol,
    config: RecordConfig,
    *,
    view: StateView,
    seed: int,
    agent: str = "expert",
    workers: int = 1,
    checkpoint: Path | None = None,
    first_episode: int = 0,
) -> Recording:
    """Record ``policy``. The result does not depend on ``workers``, nor on interruptions.

    Args:
        view: The explainer's view. Frames are cached in it as they are played.
        agent: What the recording calls the policy.
        workers: Processes to play in.
        checkpoint: A file for the episodes so far, from which a repeated call goes on.
        first_episode: Skip this many of the seed's episodes, to record other play than before.
    """
    # The first wave names the emulator and the actions, so no game is opened just to ask.
    recording = Recording(game, agent, protocol, "", (), ())
    if checkpoint and checkpoint.exists():
        recording = Recording.load(checkpoint)

    def steps() -> int:
        return sum(len(episode.labels) for episode in recording.episodes)

    def waves() -> Iterator[range]:
        first = seed * SEEDS_APART + first_episode + len(recording.episodes)
        return (range(at, at + config.lanes) for at in itertools.count(first, config.lanes))

    longest_wave = config.lanes * config.max_episode_steps
    with progress("recording", config.steps, done=min(steps(), config.steps), unit="step") as bar:
        while steps() < config.steps:
            needed = min(workers, -(-(config.steps - steps()) // longest_wave))
            played = joblib.Parallel(n_jobs=workers)(
                joblib.delayed(_play_wave)(
                    game, policy, protocol, seeds, config.max_episode_steps, view
                )
                for seeds in itertools.islice(waves(), needed)
            )
            episodes = sum((wave.episodes for wave in played), recording.episodes)
            recording = replace(played[0], agent=agent, episodes=episodes)
            if checkpoint:
                recording.save(checkpoint)
            bar.update(min(steps(), config.steps) - bar.n)
    ends = np.cumsum([len(episode.labels) for episode in recording.episodes])
    return replace(
        recording, episodes=recording.episodes[: np.searchsorted(ends, config.steps) + 1]
    )


def with_logits(recording: Recording, policy: Policy, view: StateView) -> Recording:
    """The recording with the agent's scores. An episode that lacks them is shown to it again."""

    def ask(episode: Episode) -> Episode:
        (opened,) = open_games(recording.game, recording.protocol, 1)
        watcher, state, states = Watcher(view), None, []
        for game in replay_episode(opened, episode, recording.emulator):
            watcher(game)
            states.append(state := policy.view.observe(game, state))
        cache(cache_path(episode, view), watcher.arrays())
        return replace(episode, logits=policy.scores(np.array(states)).astype(np.float32))

    episodes = (ask(each) if each.logits is None else each for each in recording.episodes)
    return replace(recording, episodes=tuple(episodes))
