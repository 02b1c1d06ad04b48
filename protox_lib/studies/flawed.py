"""The study ``flawed``: two agents with a planted flaw, each with a small compact explainer.

Its sizes are fixed, whatever the preset: a flaw this plain needs no large model.
"""

import hashlib
from dataclasses import replace

from protox_lib.agents.flawed import NoJump, Shortcut
from protox_lib.agents.play import play_returns
from protox_lib.agents.policy import Policy
from protox_lib.agents.protocols import protocol_for
from protox_lib.demos.replayer import default_view
from protox_lib.evaluation.results import Row
from protox_lib.evaluation.scoring import mean_return
from protox_lib.games.pong_arcade import LAMPS, ArcadePong
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.player import PLAY_SEED, Player
from protox_lib.pipeline.presets import Preset, get_preset
from protox_lib.pipeline.shipped import EXPERT, PUBLISHED, named_agent, shipped_file, shipped_name
from protox_lib.pipeline.stages import Stages
from protox_lib.pipeline.tuning import REPEATS_COUNT_ONCE
from protox_lib.runtime.devices import choose_device
from protox_lib.studies.job import Job, Outcome, staged_rows
from protox_lib.studies.scoreboard import bare

NO_JUMP, SUSPECT = "no-jump", "suspect"
SIZES = {
    NO_JUMP: get_preset("quick", {"record.steps": 4000, **REPEATS_COUNT_ONCE}),
    SUSPECT: get_preset("quick"),
}
GAMES_PLAYED = 10
JOBS = [
    *(
        Job("flawed", game, model, agent=agent)
        for game, agent in (("mario-1-1", NO_JUMP), ("pong", SUSPECT))
        for model in ("recording", "protox-compact", "majority")
    ),
    Job("flawed", "pong", "expert", agent=SUSPECT),
]


def suspect() -> Policy:
    """The Pong agent to be diagnosed. It plays ``"pong-arcade"``."""
    return Shortcut(named_agent("pong", EXPERT))


def _player(job: Job, stages: Stages) -> Player:
    if job.player == SUSPECT:
        weights = shipped_file("pong", EXPERT, "agent").read_bytes()
        game, policy, source = "pong-arcade", suspect(), hashlib.sha256(weights).hexdigest()
    else:
        game, policy, source = job.game, NoJump(named_agent(job.game, PUBLISHED)), PUBLISHED
    return Player(
        Subject(job.study, game, job.player, job.protocol),
        policy,
        f"{job.player} {source}",
        protocol_for(game, job.protocol),
        default_view(game),
        SIZES[job.player],
        stages,
        job.seed,
    )


def _covered_lamp_rows(player: Player) -> list[Row]:
    """The suspect's return over whole games, as it is and with one lamp at a time held off."""
    protocol, rows = player.protocol, []
    for lamp in (None, *LAMPS):

        def open_game(lamp: str | None = lamp) -> ArcadePong:
            game = ArcadePong("pong-arcade", sticky=protocol.sticky, noop_max=protocol.noop_max)
            game.held = {lamp: False} if lamp else {}
            return game

        returns = play_returns(
            open_game, player.policy, protocol, episodes=GAMES_PLAYED, seed=PLAY_SEED
        )
        model = "expert", f"{lamp} lamp off" if lamp else ""
        metrics = {"return": mean_return(returns)}
        rows += player.subject.rows(model, metrics, player.seed, player.preset.name)
    return rows


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Record a flawed agent, explain it, or measure what its flaw costs."""
    player, name = _player(job, stages), shipped_name(job.game, job.player, job.model)
    if job.model == "recording":
        return Outcome([], {name: bare(player.recording(), stages)})
    if job.model == "expert":
        settings = [player.fingerprint, player.protocol, GAMES_PLAYED]
        rows, files = staged_rows(stages, settings, lambda: _covered_lamp_rows(player)), {}
    else:
        experiment = replace(player.experiment(choose_device(device), job.seed), play=None)
        rows = experiment.rows(job.model)
        files = {name: experiment.file(job.model)} if job.model == "protox-compact" else {}
    return Outcome([replace(row, game=job.game) for row in rows], files)
