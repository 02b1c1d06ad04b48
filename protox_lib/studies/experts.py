"""How our own experts are made: PPO on RAM features, then DAgger into pixels."""

from pathlib import Path

from protox_lib.agents.pixel_expert import load_expert, save_expert
from protox_lib.agents.protocols import protocol_for
from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.evaluation.scoring import mean_return
from protox_lib.pipeline.emulated import returns_of
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.presets import PlayConfig, Preset
from protox_lib.pipeline.shipped import EXPERT, shipped_name
from protox_lib.pipeline.stages import Stages
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.studies.job import Job, Outcome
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
        save_teacher(
            path, train_teacher(game, teaching, seed=SEED, checkpoint=Checkpoint(checkpoint))
        )

    def copy(path: Path, checkpoint: Path) -> None:
        teacher = TeacherPolicy(load_teacher(stages.get("teacher", [game, teaching], teach)), game)
        save_expert(path, distil(teacher, distilling, seed=SEED, checkpoint=Checkpoint(checkpoint)))

    return stages.get("expert", [game, teaching, distilling], copy)


def expert_rows(game: str, stages: Stages) -> list[Row]:
    """The expert's return under both protocols."""

    def make(path: Path, _: Path) -> None:
        expert, rows = load_expert(expert_file(game, stages)), []
        for protocol in "paper", "perturbed":
            returns = returns_of(game, protocol_for(game, protocol), PLAY, expert)
            subject = Subject("experts", game, EXPERT, protocol)
            rows += subject.rows(("expert", ""), {"return": mean_return(returns)}, SEED, "book")
        save_rows(path, rows)

    return load_rows(stages.get("expert-rows.json", [game, RECIPES[game], PLAY], make))


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Train and evaluate an expert. Its recipe is the same in every preset, and for the CPU."""
    files = {shipped_name(job.game, EXPERT, "agent"): expert_file(job.game, stages)}
    return Outcome(expert_rows(job.game, stages), files)
