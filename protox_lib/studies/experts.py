"""How our own experts are made: PPO on RAM features, then DAgger into pixels."""

from pathlib import Path

from protox_lib.agents.pixel_expert import load_expert, save_expert
from protox_lib.agents.protocols import protocol_for
from protox_lib.evaluation.results import Row
from protox_lib.evaluation.scoring import mean_return
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.player import returns_of
from protox_lib.pipeline.presets import PlayConfig, Preset
from protox_lib.pipeline.shipped import EXPERT, shipped_name
from protox_lib.pipeline.stages import Stages
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.studies.job import Job, Outcome, staged_rows
from protox_lib.studies.teachers.distil import DistilConfig, TeacherPolicy, distil
from protox_lib.studies.teachers.ppo import TeacherConfig, load_teacher, save_teacher, train_teacher

SEED = 0
PLAY = PlayConfig(episodes=30, max_steps=27_000)
RECIPES = {
    "pong": (TeacherConfig(rounds=14, schedule_rounds=25), DistilConfig(rounds=10)),
    "seaquest": (
        TeacherConfig(rounds=10, schedule_rounds=30),
        DistilConfig(rounds=10, episodes=6, max_steps=2500, updates=1200, width=24),
    ),
}
JOBS = [Job("experts", game, "expert") for game in RECIPES]


def expert_file(game: str, stages: Stages) -> Path:
    """Train a game's expert, unless ``stages`` has it."""
    teaching, distilling = RECIPES[game]

    def teach(path: Path, checkpoint: Path) -> None:
        teacher = train_teacher(game, teaching, seed=SEED, checkpoint=Checkpoint(checkpoint))
        save_teacher(path, teacher)

    def copy(path: Path, checkpoint: Path) -> None:
        teacher = TeacherPolicy(load_teacher(stages.get("teacher", [game, teaching], teach)), game)
        save_expert(path, distil(teacher, distilling, seed=SEED, checkpoint=Checkpoint(checkpoint)))

    return stages.get("expert", [game, teaching, distilling], copy)


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Train an expert, and let it play under both protocols. It is the same in every preset."""
    game, file = job.game, expert_file(job.game, stages)

    def measure() -> list[Row]:
        expert, rows = load_expert(file), []
        for protocol in "paper", "perturbed":
            returns = returns_of(game, protocol_for(game, protocol), PLAY, expert)
            subject = Subject("experts", game, EXPERT, protocol)
            rows += subject.rows(("expert", ""), {"return": mean_return(returns)}, SEED, "book")
        return rows

    files = {shipped_name(game, EXPERT, "agent"): file}
    return Outcome(staged_rows(stages, [file.name, PLAY], measure), files)
