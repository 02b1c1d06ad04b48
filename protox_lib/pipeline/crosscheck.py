"""Is the explainer right about the agent? Hide the same things from both, and compare."""

from dataclasses import replace

import xxhash

from protox_lib.agents.policy import Policy, remembers
from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.games.gym_game import GymGame
from protox_lib.pipeline.experiment import Experiment
from protox_lib.pipeline.player import Player
from protox_lib.questions.experiments import compare
from protox_lib.questions.findings import NOTABLE, cautions
from protox_lib.runtime.errors import ProtoxError

SHARE, MOST_STEPS = 16, 3000  # the steps are a sixteenth of the recording's, up to a limit
EPISODE_STEPS, MOST_EPISODES = 150, 8
NO_SCREEN = (
    "No change to the screen moves the agent's scores, so it goes by something else, such as the "
    "console's memory or features. What the explainer relies on cannot be checked against it."
)


def crosscheck(player: Player, experiment: Experiment, name: str) -> tuple[list[Row], list[str]]:
    """The rows of the agent's reliance and the explainer's on the same steps, and any warnings."""
    if isinstance(game := player.game, GymGame) and not (game.layer or remembers(player.policy)):
        return [], [NO_SCREEN]
    weights = xxhash.xxh3_64_hexdigest(experiment.file(name).read_bytes())
    who = [player.subject, player.fingerprint, experiment.labels(name), weights]
    settings = [who, player.protocol, player.preset.record.steps, player.seed]
    if not (path := player.stages.path("reliance.json", settings)).exists():
        model = experiment.model(name)
        try:
            rows = _survey(player, model, experiment.labels(name))
        except ProtoxError as error:  # of the wrappers, or of an agent that needs its screen whole
            return [], [f"The explainer could not be checked against the agent. {error}"]
        save_rows(path, rows)
    rows = load_rows(path)
    found = {row.metric: Estimate(row.value, row.low, row.high, row.n) for row in rows}
    notes = cautions(found["wavering"], found.get("memory"), player.view.depth)
    if found["wavering"].value <= NOTABLE and found.keys() <= {"wavering", "memory"}:
        notes.append(NO_SCREEN)
    return [replace(row, preset=player.preset.name) for row in rows], notes


def _survey(player: Player, explainer: Policy, labels: tuple[str, str]) -> list[Row]:
    subject, seed, game = player.subject, player.seed, player.protocol.open(player.game)
    if isinstance(game, GymGame):
        game.check_copies()
    steps = min(1 + player.preset.record.steps // SHARE, MOST_STEPS)
    survey, reads_screen = compare(
        game,
        [player.policy, explainer],
        player.protocol,
        steps=steps,
        episodes=min(max(steps // EPISODE_STEPS, 1), MOST_EPISODES),
        depth=player.view.depth,
        seed=seed,
    )
    checks = {"wavering": survey.wavering(), "memory": survey.memory()}
    rows = subject.rows(("expert", ""), {k: v for k, v in checks.items() if v}, seed, "")
    if reads_screen and survey.wavering().value <= NOTABLE:
        for k, model in enumerate([("expert", ""), labels]):
            shares = {f"reliance/{n}": each.changed for n, each in survey.reliance(k).items()}
            rows += subject.rows(model, shares, seed, "")
    return rows
