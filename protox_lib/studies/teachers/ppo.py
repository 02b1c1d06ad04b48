"""Train a teacher on RAM features with Stable-Baselines3 PPO.

PPO from pixels needs about ten million steps. From a dozen numbers it needs two or three, with a
network so small that the emulator is the only cost. ``distil`` then copies it into a pixel network.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import nn

from protox_lib.games import pong, seaquest
from protox_lib.games.catalogue import make_game
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.runtime.files import load_arrays, save_arrays
from protox_lib.runtime.weights import load_weights
from protox_lib.studies.teachers.features import teacher_features


@dataclass(frozen=True)
class TeacherConfig:
    """PPO's settings. The noise is that of the ``perturbed`` protocol.

    The learning rate and the entropy bonus fall in a straight line that would reach zero after
    ``schedule_rounds``. Training stops after ``rounds``.
    """

    rounds: int = 25
    schedule_rounds: int = 25
    steps_per_round: int = 98_304
    environments: int = 32
    rollout_steps: int = 128
    hidden: int = 128
    learning_rate: float = 1.5e-3
    entropy_bonus: float = 0.01
    discount: float = 0.985
    sticky: float = 0.25
    random_share: float = 0.05
    effort_cost: float = 0.003


class TeacherEnv(gym.Env):
    """A game as PPO sees it: RAM features, noisy controls, and one episode a rally or life."""

    def __init__(self, game: str, config: TeacherConfig) -> None:
        self.game, self.config = make_game(game, sticky=config.sticky), config
        self.ram, self.over, self.score = self.game.ram(), True, 0.0
        self.scores: list[float] = []
        size = len(teacher_features(game, self.ram, self.ram))
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (size,))
        self.action_space = gym.spaces.Discrete(len(self.game.action_names))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if self.over or seed is not None:
            self.game.reset(int(self.np_random.integers(2**31)))
            self.ram, self.score = self.game.ram(), 0.0
        return teacher_features(self.game.name, self.ram, self.ram), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        executed = action
        if self.np_random.random() < self.config.random_share:
            executed = int(self.np_random.integers(len(self.game.action_names)))
        points, self.over = self.game.step(executed)
        before, self.ram = self.ram, self.game.ram()
        self.score += points
        if self.over:
            self.scores.append(self.score)
        reward = float(np.sign(points))
        if self.game.name == "pong":
            ended = points != 0
            # Without a cost, the paddle jitters at random whenever the ball is far away.
            reward -= self.config.effort_cost * bool(pong.MOVE_OF_ACTION[action])
        else:
            ended = self.ram[seaquest.DYING] > 0 and before[seaquest.DYING] == 0
            while self.ram[seaquest.DYING] > 0 and not self.over:  # nothing to learn while it sinks
                self.over = self.game.step(0)[1]
                self.ram = self.game.ram()
                if self.over:
                    self.scores.append(self.score)
        features = teacher_features(self.game.name, before, self.ram)
        return features, reward, bool(ended or self.over), False, {}


def train_teacher(
    game: str, config: TeacherConfig, *, seed: int, checkpoint: Checkpoint | None = None
) -> nn.Sequential:
    """Train with PPO, and return the policy half of its network: features to logits."""
    checkpoint = checkpoint or Checkpoint()
    envs = [TeacherEnv(game, config) for _ in range(config.environments)]
    vector = DummyVecEnv([lambda env=env: env for env in envs])  # type: ignore[misc]
    ppo = PPO(
        "MlpPolicy",
        vector,
        n_steps=config.rollout_steps,
        batch_size=config.environments * config.rollout_steps // 8,
        n_epochs=5,
        gamma=config.discount,
        gae_lambda=0.92,
        policy_kwargs={"net_arch": [config.hidden, config.hidden]},
        seed=seed,
        device="cpu",
    )
    policy = ppo.policy
    for round_ in checkpoint.loop(
        config.rounds, "teacher", policy=policy, optimiser=policy.optimizer
    ):
        left = 1 - round_ / config.schedule_rounds
        ppo.lr_schedule = lambda _, left=left: config.learning_rate * left  # type: ignore[misc]
        ppo.ent_coef = config.entropy_bonus * left
        # A round starts from fresh games, so a checkpoint need not hold the emulators.
        ppo.set_random_seed((seed * config.schedule_rounds + round_) * config.environments)
        ppo.learn(config.steps_per_round)
        scores = [env.scores.pop() for env in envs for _ in range(len(env.scores))]
        checkpoint.log(
            games=len(scores),
            score=float(np.mean(scores or [env.score for env in envs])),
        )
    return nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)


def save_teacher(path: Path, teacher: nn.Sequential) -> None:
    """Write a teacher's weights."""
    save_arrays(path, "teacher", {name: w.numpy() for name, w in teacher.state_dict().items()})


def load_teacher(path: Path) -> nn.Sequential:
    """Read what ``save_teacher`` wrote."""
    arrays = load_arrays(path, "teacher")[0]
    (hidden, features), actions = arrays["0.weight"].shape, len(arrays["4.bias"])
    teacher = nn.Sequential(
        nn.Linear(features, hidden),
        nn.Tanh(),
        nn.Linear(hidden, hidden),
        nn.Tanh(),
        nn.Linear(hidden, actions),
    )
    load_weights(teacher, arrays, path)
    return teacher
