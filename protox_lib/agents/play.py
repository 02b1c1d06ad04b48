"""Let a policy play."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from protox_lib.agents.policy import Policy
from protox_lib.demos.recording import Episode, Protocol, frame_checksums, hash_frame
from protox_lib.games.base import Game
from protox_lib.runtime.errors import ProtoxError


def choose(scores: np.ndarray, protocol: Protocol, noise: np.random.Generator) -> tuple[int, int]:
    """The agent's choice, and the action that the game gets after the protocol's noise."""
    if noise.random() < protocol.sampled_share:
        scores = scores + noise.gumbel(size=len(scores))  # arg-max now samples the softmax
    label = action = int(scores.argmax())
    if noise.random() < protocol.random_share:
        action = int(noise.integers(len(scores)))
    return label, action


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
        self.state: np.ndarray | None = None
        self.labels: list[int] = []
        self.executed: list[int] = []
        self.hashes: list[int] = []
        self.logits: list[np.ndarray] = []
        self.rewards: list[float] = []
        self.lives: list[int] = []
        self.score, self.over = 0.0, False

    def act(self, scores: np.ndarray, protocol: Protocol) -> None:
        self.logits.append(scores)
        label, action = choose(scores, protocol, self.noise)
        self.lives.append(self.game.lives())
        self.hashes.append(hash_frame(self.game.frame()))
        self.labels.append(label)
        self.executed.append(action)
        reward, self.over = self.game.step(action)
        self.rewards.append(reward)
        self.score += reward

    def episode(self) -> Episode:
        return Episode(
            self.seed,
            np.array(self.executed),
            np.array(self.labels),
            frame_checksums(self.hashes),
            self.score,
            np.array(self.logits, np.float32),
            np.array(self.rewards, np.float32),
            np.array(self.lives, np.int16),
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
            check_scores(row, lane.game)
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
    games, seeds = [open_game() for _ in range(min(episodes, 10))], range(seed, seed + episodes)
    for at in range(0, episodes, len(games)):
        some = seeds[at : at + len(games)]
        yield from play_together(games, policy, protocol, some, max_steps=max_steps)
