"""The one loop that plays, for every game and every policy."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from protox_lib.agents.policy import Policy
from protox_lib.demos.actions import Actions, actions_of
from protox_lib.demos.recording import Episode, Protocol, frame_checksums, hash_frame
from protox_lib.games.base import Game
from protox_lib.runtime.errors import ProtoxError


def choose(
    scores: np.ndarray, protocol: Protocol, noise: np.random.Generator, kind: Actions
) -> tuple[Any, Any]:
    """The agent's choice, and the action that the game gets after the protocol's noise."""
    if noise.random() < protocol.sampled_share:
        scores = kind.sampled(scores, noise)
    label = kind.chosen(scores).tolist()
    return label, kind.random(noise) if noise.random() < protocol.random_share else label


def check_scores(scores: np.ndarray, game: Game) -> None:
    """Refuse one state's scores unless there is one for each of the game's actions."""
    if scores.shape != (len(game.action_names),):
        raise ProtoxError(
            f"The agent scores {scores.size} actions, but {game.name} has "
            f"{len(game.action_names)}. Use the game that the agent was trained on."
        )


class _Lane:
    """One episode in progress."""

    def __init__(self, game: Game, seed: int) -> None:
        game.reset(seed)
        self.game, self.seed, self.noise = game, seed, np.random.default_rng(seed)
        self.kind, self.over = actions_of(game), False
        self.state: np.ndarray | None = None
        self.steps: list[tuple[int, int, np.ndarray, float, int]] = []
        self.hashes: list[int] = []

    def act(self, scores: np.ndarray, protocol: Protocol) -> None:
        check_scores(scores, self.game)
        label, action = choose(scores, protocol, self.noise, self.kind)
        if self.game.replays:
            self.hashes.append(hash_frame(self.game.frame()))
        lives = self.game.lives()
        reward, self.over = self.game.step(action)
        self.steps.append((action, label, scores, reward, lives))

    def episode(self) -> Episode:
        executed, labels, logits, rewards, lives = zip(*self.steps, strict=True)
        return Episode(
            self.seed,
            np.array(executed),
            np.array(labels),
            frame_checksums(self.hashes),
            float(np.cumsum(rewards)[-1]),
            np.array(logits, np.float32),
            np.array(rewards, np.float32),
            np.array(lives, np.int16),
        )


def play_together(
    games: Sequence[Game],
    policy: Policy,
    protocol: Protocol,
    seeds: Sequence[int],
    *,
    max_steps: int,
    watchers: Sequence[Callable[[Game], None]] = (),
) -> list[Episode]:
    """Play one episode for each seed, side by side, so that the policy scores them as a batch.

    Each episode has a game of its own. Its watcher, if any, sees that game before every action.
    """
    lanes = [_Lane(game, seed) for game, seed in zip(games, seeds, strict=False)]
    for _ in range(max_steps):
        playing = [lane for lane in lanes if not lane.over]
        if not playing:
            break
        for lane, watcher in zip(lanes, watchers, strict=False):
            if not lane.over:
                watcher(lane.game)
        for lane in playing:
            lane.state = policy.view.observe(lane.game, lane.state)
        scores = policy.scores(np.array([lane.state for lane in playing]))
        for lane, row in zip(playing, scores, strict=True):
            lane.act(row, protocol)
    return [lane.episode() for lane in lanes]


def play_returns(
    open_game: Callable[[], Game],
    policy: Policy,
    protocol: Protocol,
    *,
    episodes: int,
    seed: int,
    max_steps: int = 27_000,
) -> np.ndarray:
    """The return of each of ``episodes`` whole episodes. Their seeds count up from ``seed``."""
    played = play_episodes(
        open_game, policy, protocol, episodes=episodes, seed=seed, max_steps=max_steps
    )
    return np.array([episode.score for episode in played])


def play_episodes(
    open_game: Callable[[], Game],
    policy: Policy,
    protocol: Protocol,
    *,
    episodes: int,
    seed: int,
    max_steps: int,
) -> Iterator[Episode]:
    """The episodes behind ``play_returns``."""
    games, seeds = [open_game()], range(seed, seed + episodes)
    games += [open_game() for _ in range(min(episodes, 10, games[0].at_once) - 1)]
    for at in range(0, episodes, len(games)):
        some = seeds[at : at + len(games)]
        yield from play_together(games, policy, protocol, some, max_steps=max_steps)
