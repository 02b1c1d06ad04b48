"""One run from start to report: what ``protox run`` and ``protox explain`` do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch

from protox_lib.agents.protocols import protocol_for
from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.demos.replayer import default_view
from protox_lib.demos.splits import split
from protox_lib.demos.view import StateView
from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.random_play import compare_with_random
from protox_lib.evaluation.results import Row, save_rows, with_main_rows
from protox_lib.evaluation.scoring import mean_return
from protox_lib.evaluation.verdict import judge
from protox_lib.games.catalogue import is_mario, make_game
from protox_lib.importers.agents import AgentOptions
from protox_lib.pipeline.crosscheck import crosscheck
from protox_lib.pipeline.emulated import Emulated
from protox_lib.pipeline.experiment import Experiment, Subject
from protox_lib.pipeline.folders import (
    EARLIER,
    MARKER,
    RECORDING,
    REMEDY,
    REPORT,
    RESULTS,
    VERDICT,
    claim,
    model_file,
    read_marker,
)
from protox_lib.pipeline.methods import METHODS, choose_methods, named
from protox_lib.pipeline.presets import PlayConfig, Preset
from protox_lib.pipeline.shipped import EXPERT, PUBLISHED, find_agent, usual_agent
from protox_lib.pipeline.stages import Stages, digest
from protox_lib.pipeline.tuning import tuned
from protox_lib.protox.training import require_a_choice
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import copy_file, writing
from protox_lib.viz.report import write_report


@dataclass(frozen=True)
class RunOptions:
    """What every run is told. ``say`` gets each line that is meant for the user."""

    out: Path
    preset: Preset
    device: torch.device
    seed: int = 0
    overwrite: bool = False
    say: Callable[[str], None] = print
    methods: Sequence[str] = field(default_factory=choose_methods)

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**31:
            raise ProtoxError(f"The seed is {self.seed}. Give one from 0 to {2**31 - 1}.")
        if not set(self.methods) & set(named("explainer")):
            raise ProtoxError(
                "A run reports on an explainer, and the methods include none. Add one of: "
                f"{', '.join(named('explainer'))}."
            )

    @property
    def explainer(self) -> str:
        """The method that the report is about."""
        return next(name for name in self.methods if METHODS[name].role == "explainer")

    @property
    def uses_agent(self) -> bool:
        """Whether some method learns more from an agent that is at hand."""
        return any(METHODS[name].uses_agent for name in self.methods)

    @property
    def stages(self) -> Stages:
        """Where the run keeps its finished stages and checkpoints."""
        return Stages(self.out / "stages")


def run_game(
    game: str,
    options: RunOptions,
    *,
    agent: str | None = None,
    agent_options: AgentOptions | None = None,
    protocol: str = "perturbed",
    view: StateView | None = None,
) -> list[Row]:
    """Record an agent, fit the chosen methods to it, and write the results and the report."""
    opened, view = make_game(game), view or default_view(game)
    view.window(*opened.frame().shape[:2])  # refuses a crop that leaves nothing
    agent = agent or usual_agent(game)
    preset = tuned(options.preset, game, agent, protocol)
    options = replace(options, preset=preset)
    policy, fingerprint = find_agent(game, agent, agent_options or AgentOptions())
    subject = Subject("run", game, Path(agent).name, protocol)
    conditions = protocol_for(game, protocol, published=agent == PUBLISHED)
    emulated = Emulated(
        subject, policy, fingerprint, conditions, view, preset, options.stages, options.seed
    )
    about = f"{subject.agent} playing {game}"
    if not options.overwrite and agent not in (EXPERT, PUBLISHED):
        _refuse_another_agents_run(options.out, about, emulated)
    details: dict[str, Any] = {"preset": preset, "seed": options.seed, "fingerprint": fingerprint}
    with claim(options.out, about, overwrite=options.overwrite, view=view, **details):
        returns = emulated.returns(), emulated.returns(at_random=True)
        rows, notes = judge_agent(subject, *returns, options, emulated.cut_games())
        extra = options.uses_agent or emulated.has_extra_play()
        # Starting a process costs seconds, which a short Atari recording does not earn back.
        slow = is_mario(game) or max(preset.record.steps, extra * preset.extra.steps) > 35_000
        with joblib.parallel_config("loky", idle_worker_timeout=30):  # soon frees their memory
            workers = min(joblib.cpu_count(), 4) if slow else 1
            recording = emulated.recording(workers)
            if extra:
                emulated.recording(workers, extra=True)
        experiment = emulated.experiment(options.device, options.seed, extra=extra)
        return fit_and_report(experiment, options, rows, notes, recording, emulated)


def run_demos(
    demos: Demonstrations,
    options: RunOptions,
    *,
    notes: Sequence[str] = (),
    returns: tuple[np.ndarray, np.ndarray] | None = None,
    cut: int = 0,
    extra_steps: int = 0,
    keep: Callable[[], Path] | None = None,
) -> list[Row]:
    """Fit the chosen methods to given demonstrations, and write the results and the report.

    ``notes`` go into the report. ``returns`` are the agent's and random play's, if known, and
    ``cut`` of the agent's games were cut short. The last ``extra_steps`` are the agent's extra
    play, for the methods that use it. ``keep`` stores the recording, once the folder is ours.
    """
    own = demos.subset(slice(len(demos) - extra_steps))
    splits, preset, seed, augmented = split(own), options.preset, options.seed, None
    if extra_steps:
        extra = np.flatnonzero(demos.episode_ids > own.episode_ids[-1])  # not a test episode's end
        augmented = demos.subset(np.r_[: len(splits.train), extra])
    require_a_choice(splits.train)
    subject = Subject("run", demos.name, "user", "as given")
    # Two data sets can have one name. The labels tell them apart, whatever the view.
    about = f"{demos.name} ({len(own):,} steps, labels {digest(own.actions.tolist())[:6]})"
    with claim(options.out, about, overwrite=options.overwrite, preset=preset, seed=seed):
        recording = keep() if keep else None
        rows, warnings = judge_agent(subject, *returns, options, cut) if returns else ([], [])
        experiment = Experiment(
            subject,
            splits,
            preset,
            options.stages,
            options.device,
            seed,
            seed,
            augmented=augmented,
            near=True,
        )
        return fit_and_report(experiment, options, rows, [*warnings, *notes], recording)


def fit_and_report(
    experiment: Experiment,
    options: RunOptions,
    rows: list[Row],
    notes: Sequence[str],
    recording: Path | None = None,
    emulated: Emulated | None = None,
) -> list[Row]:
    """Fit each method, score it and report. No file is replaced until all are fitted.

    If the agent is at hand in an emulator, the explainer is checked against it.
    """
    out, names = options.out, list(options.methods)
    require_a_choice(experiment.splits.train)
    # What an earlier command fitted to the same data with the same settings costs nothing to keep.
    names += [n for n in METHODS if n not in names and METHODS[n].kept and experiment.is_fitted(n)]
    for part in (name for name in names if METHODS[name].role == "part"):
        experiment.file(part)  # first, since pre-training is the likeliest to refuse the data
    # Without an agent, a method's two variants are one and the same.
    labelled = {experiment.labels(n): n for n in reversed(names) if METHODS[n].role != "part"}
    scored = [name for name in METHODS if name in labelled.values()]
    choices = {name: experiment.answers(name)["choices"] for name in scored}
    for name in scored:
        rivals = {other: chosen for other, chosen in choices.items() if other != name}
        rows = rows + experiment.rows(name, rivals if METHODS[name].role == "explainer" else None)
    checks, warnings = crosscheck(emulated, experiment, options.explainer) if emulated else ([], [])
    for warning in warnings:
        options.say(f"Warning: {warning}")
    rows, notes = with_main_rows(rows + checks), [*notes, *warnings]

    # The models come before the report, so that a fault in drawing loses none of them.
    files = {model_file(out, name): experiment.file(name) for name in scored if METHODS[name].kept}
    _replace_files(options, files | ({out / RECORDING: recording} if recording else {}))
    save_rows(out / RESULTS, rows)
    method, variant = experiment.labels(options.explainer)
    verdict = judge(rows, method, variant)
    verdict.save(out / VERDICT)
    explainer, test = experiment.model(options.explainer), experiment.splits.test
    write_report(out / REPORT, explainer, test, rows, notes=notes, method=method, variant=variant)
    options.say(f"\n{verdict}")
    return rows


def judge_agent(
    subject: Subject,
    returns: np.ndarray,
    random_returns: np.ndarray,
    options: RunOptions,
    cut: int = 0,
) -> tuple[list[Row], list[str]]:
    """Say how well the agent plays. Returns its row and random play's, and any warning."""
    episodes = f"{len(returns)} episode{'s' * (len(returns) != 1)}"
    options.say(
        f"The agent's mean return is {returns.mean():.1f} over {episodes}; "
        f"random play gets {random_returns.mean():.1f}."
    )
    notes = [
        f"{cut} of the agent's {len(returns)} games were cut at {options.preset.play.max_steps:,} "
        "steps, so its return is not that of whole games. The setting play.max_steps is the limit."
    ] * (cut > 0)
    for note in notes:
        options.say(note)
    warning = compare_with_random(returns, random_returns)
    if warning:
        options.say(f"Warning: {warning}")
    share = {"cut_share": Estimate(cut / len(returns), None, None, len(returns))} if cut else {}
    rows = subject.rows(("expert", ""), share, options.seed, options.preset.name)
    for name, played in ("expert", returns), ("random", random_returns):
        metrics = {"return": mean_return(played)}
        rows += subject.rows((name, ""), metrics, options.seed, options.preset.name)
    return rows, [warning, *notes] if warning else notes


def _refuse_another_agents_run(out: Path, about: str, emulated: Emulated) -> None:
    """Two agents can have one file name. Until a run has finished, its agent may be mended."""
    if not ((out / MARKER).exists() and (out / RESULTS).exists()):
        return
    marker = read_marker(out)
    if "fingerprint" in marker:
        same = marker["fingerprint"] == emulated.fingerprint
    else:  # the first release kept it only in the names of its stages
        same = emulated.has_played(PlayConfig(**marker.get("preset", {}).get("play", {})))
    if marker["subject"] == about and not same:
        raise ProtoxError(
            f"{out} holds a finished run of another agent called {emulated.subject.agent}, or of "
            f"this one with other --agent flags. {REMEDY}"
        )


def _replace_files(options: RunOptions, files: dict[Path, Path]) -> None:
    """Copy in the run's files. Any other of ours would pass for this run's, so it is moved away."""
    out = options.out
    for path, stage in files.items():
        copy_file(stage, path)
    for path in [out / RECORDING, *(model_file(out, name) for name in METHODS)]:
        if path.exists() and path not in files:
            with writing(out / EARLIER):
                (out / EARLIER).mkdir(exist_ok=True)
                path.replace(out / EARLIER / path.name)
            options.say(f"{path.name} is from an earlier command. It is now in {out / EARLIER}.")
