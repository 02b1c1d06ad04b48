"""The study ``sampling``: what a perfect copy scores against an expert that samples its actions.

The copy is the expert's own network, taking its likeliest action. Against an expert that does the
same, it scores 100%.
"""

from dataclasses import replace

from protox_lib.agents.recorder import RecordConfig
from protox_lib.demos.recording import Recording
from protox_lib.demos.replayer import replay
from protox_lib.evaluation.agreement import fidelity, sensitivity
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.scoreboard import GAMES, player_for

PLAY = RecordConfig(steps=5000, max_episode_steps=500)
JOBS = [Job("sampling", game, "expert", protocol="paper") for game in GAMES]


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Record an expert that draws every action, and score its likeliest ones against those."""
    usual = player_for(job, preset, stages)
    sampling = replace(
        usual,
        protocol=replace(usual.protocol, sampled_share=1.0),
        preset=replace(preset, record=PLAY),
    )
    demos = replay(Recording.load(sampling.recording()), sampling.view)
    assert demos.logits is not None  # a new recording keeps the agent's scores
    likeliest = demos.action_kind.chosen(demos.logits)
    metrics = {"fidelity": fidelity(likeliest, demos), "sensitivity": sensitivity(likeliest, demos)}
    return Outcome(usual.subject.rows(("expert", "likeliest action"), metrics, 0, preset.name))
