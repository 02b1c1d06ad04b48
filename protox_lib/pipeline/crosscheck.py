"""Is the explainer right about the agent? Hide the same things from both, and compare."""

from dataclasses import replace
from pathlib import Path

import xxhash

from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.pipeline.emulated import Emulated
from protox_lib.pipeline.experiment import Experiment
from protox_lib.questions.experiments import compare
from protox_lib.questions.findings import NOTABLE, cautions

SHARE, MOST_STEPS = 16, 3000  # the steps are a sixteenth of the recording's, up to a limit
EPISODE_STEPS, MOST_EPISODES = 150, 8
NO_SCREEN = (
    "No change to the screen moves the agent's scores, so it goes by something else, such as the "
    "console's memory. What the explainer relies on cannot be checked against it."
)


def crosscheck(
    emulated: Emulated, experiment: Experiment, name: str
) -> tuple[list[Row], list[str]]:
    """The rows of the agent's reliance and the explainer's on the same steps, and any warnings."""
    subject, seed, depth = emulated.subject, emulated.seed, emulated.view.depth
    steps = min(1 + emulated.preset.record.steps // SHARE, MOST_STEPS)

    def make(path: Path, _: Path) -> None:
        survey, reads_screen = compare(
            emulated.protocol.open(subject.game),
            [emulated.policy, experiment.model(name)],
            emulated.protocol,
            steps=steps,
            episodes=min(max(steps // EPISODE_STEPS, 1), MOST_EPISODES),
            depth=depth,
            seed=seed,
        )
        checks = {"wavering": survey.wavering(), "memory": survey.memory()}
        rows = subject.rows(("expert", ""), {k: v for k, v in checks.items() if v}, seed, "")
        if reads_screen and survey.wavering().value <= NOTABLE:
            for k, model in enumerate([("expert", ""), experiment.labels(name)]):
                shares = {f"reliance/{n}": each.changed for n, each in survey.reliance(k).items()}
                rows += subject.rows(model, shares, seed, "")
        save_rows(path, rows)

    weights = xxhash.xxh3_64_hexdigest(experiment.file(name).read_bytes())
    who = [subject, emulated.fingerprint, experiment.labels(name), weights]
    rows = load_rows(
        emulated.stages.get("reliance.json", [who, emulated.protocol, steps, seed], make)
    )
    found = {row.metric: Estimate(row.value, row.low, row.high, row.n) for row in rows}
    notes = cautions(found["wavering"], found.get("memory"), depth)
    if found["wavering"].value <= NOTABLE and found.keys() <= {"wavering", "memory"}:
        notes.append(NO_SCREEN)
    return [replace(row, preset=emulated.preset.name) for row in rows], notes
