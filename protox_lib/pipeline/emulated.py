"""An agent in an emulator: its return, its recording, and the experiment on that recording."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from protox_lib.agents.play import play_episodes, play_returns
from protox_lib.agents.policy import Policy
from protox_lib.agents.recorder import record, with_logits
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.demos.recording import Protocol, Recording
from protox_lib.demos.replayer import replay, split_recording
from protox_lib.demos.view import StateView
from protox_lib.pipeline.experiment import Experiment, Subject
from protox_lib.pipeline.presets import PlayConfig, Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.runtime.files import load_arrays, save_arrays

EXTRA_EPISODE = 200_000  # the first episode of the extra play, which no recording reaches
PLAY_SEED = 500_000  # returns come from episodes that no recording contains


def returns_of(game: str, protocol: Protocol, config: PlayConfig, policy: Policy) -> np.ndarray:
    """The returns of the evaluation episodes, which are the same for every policy."""
    return play_returns(
        partial(protocol.open, game),
        policy,
        protocol,
        episodes=config.episodes,
        seed=PLAY_SEED,
        max_steps=config.max_steps,
    )


@dataclass(frozen=True, eq=False)
class Emulated:
    """The stages that need the agent itself.

    Attributes:
        fingerprint: Changes whenever the agent does.
        recorded: A recording to use in place of a new one.
    """

    subject: Subject
    policy: Policy
    fingerprint: str
    protocol: Protocol
    view: StateView
    preset: Preset
    stages: Stages
    seed: int
    recorded: Path | None = None

    def has_played(self, play: PlayConfig) -> bool:
        """Whether ``stages`` holds this very agent's returns."""
        settings = [self.subject.game, self.fingerprint, self.protocol, play]
        return self.stages.path("returns", settings).exists()

    def returns(self, *, at_random: bool = False) -> np.ndarray:
        """The agent's returns, or those of uniformly random play."""
        return self._played(at_random)["returns"]

    def cut_games(self) -> int:
        """How many of the agent's games reached the limit of steps. An old stage does not say."""
        return int(np.sum(self._played(False).get("steps", 0) == self.preset.play.max_steps))

    def _played(self, at_random: bool) -> dict[str, np.ndarray]:
        game, play = self.subject.game, self.preset.play
        protocol = replace(self.protocol, random_share=1.0) if at_random else self.protocol

        def make(path: Path, _: Path) -> None:
            sizes = {"episodes": play.episodes, "seed": PLAY_SEED, "max_steps": play.max_steps}
            played = list(
                play_episodes(partial(protocol.open, game), self.policy, protocol, **sizes)
            )
            returns, steps = zip(*((each.score, len(each.labels)) for each in played), strict=True)
            save_arrays(path, "returns", {"returns": np.array(returns), "steps": np.array(steps)})

        path = self.stages.get("returns", [game, self.fingerprint, protocol, play], make)
        return load_arrays(path, "returns")[0]

    def _recording_stage(self, extra: bool) -> tuple[str, list[Any]]:
        config = self.preset.extra if extra else self.preset.record
        who = [self.subject.game, self.subject.agent, self.fingerprint]
        return "extra-play" if extra else "recording", [*who, self.protocol, config, self.seed]

    def has_extra_play(self) -> bool:
        """Whether ``stages`` holds the extra play already."""
        return self.stages.path(*self._recording_stage(extra=True)).exists()

    def recording(self, workers: int = 1, *, extra: bool = False) -> Path:
        """The file of the agent's recording, or of its ``extra`` play in other episodes."""
        if self.recorded and not extra:
            return self.recorded

        def make(path: Path, checkpoint: Path) -> None:
            record(
                self.subject.game,
                self.policy,
                self.protocol,
                self.preset.extra if extra else self.preset.record,
                view=self.view,
                seed=self.seed,
                agent=self.subject.agent,
                workers=workers,
                checkpoint=checkpoint,
                first_episode=EXTRA_EPISODE if extra else 0,
            ).save(path)

        return self.stages.get(*self._recording_stage(extra), make)

    def _augmented(self, train: Demonstrations) -> Demonstrations:
        """The training steps and then the extra play, with the agent's scores."""

        def make(path: Path, _: Path) -> None:
            own, extra = (Recording.load(self.recording(extra=each)) for each in (False, True))
            episodes = own.episodes[: train.episode_ids.max() + 1] + extra.episodes
            with_logits(replace(own, episodes=episodes), self.policy, self.view).save(path)

        settings = [*map(self._recording_stage, (False, True)), bool(self.recorded)]
        both = replay(Recording.load(self.stages.get("augmented", settings, make)), self.view)
        extra = np.flatnonzero(both.episode_ids > train.episode_ids.max())
        return both.subset(np.r_[train.stacks[:, -1], extra])  # a recording has one frame a step

    def experiment(
        self, device: torch.device, head_seed: int, *, extra: bool = False
    ) -> Experiment:
        """All the methods on that recording, and on ``extra`` play for those that use it."""
        splits = split_recording(Recording.load(self.recording()), self.view)
        play = partial(returns_of, self.subject.game, self.protocol, self.preset.play)
        augmented = self._augmented(splits.train) if extra else None
        return Experiment(
            self.subject,
            splits,
            self.preset,
            self.stages,
            device,
            self.seed,
            head_seed,
            play,
            augmented,
        )
