"""Question an agent, and write down the answers: what ``protox question`` does."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from protox_lib.agents.policy import Policy
from protox_lib.agents.protocols import conditions_of, protocol_for
from protox_lib.demos.recording import Protocol
from protox_lib.evaluation.intervals import Estimate
from protox_lib.evaluation.results import Row, save_rows
from protox_lib.games.base import Game
from protox_lib.importers.agents import AgentOptions
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.folders import FIGURES, FINDINGS, REPORT, RESULTS, claim
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.shipped import PUBLISHED, find_agent, usual_agent
from protox_lib.questions.experiments import Answers, Games, first_seed, question
from protox_lib.questions.findings import diagnose, summary
from protox_lib.questions.parts import checked_regions
from protox_lib.questions.reliance import Reliance
from protox_lib.runtime.files import FORMAT_VERSION, write_text
from protox_lib.viz.answers_report import save_figures, write_answers


@dataclass(frozen=True)
class Questioning:
    """What every questioning is told. ``say`` gets each line that is meant for the user."""

    out: Path
    preset: Preset
    regions: Mapping[str, Any] | None = None
    hidden_games: bool = False
    seed: int = 0
    overwrite: bool = False
    say: Callable[[str], None] = print


def question_game(
    game: str,
    options: Questioning,
    *,
    agent: str | None = None,
    against: str | None = None,
    agent_options: AgentOptions | None = None,
    protocol: str = "perturbed",
    env: str | None = None,
) -> Answers:
    """Question an agent in a game that is known by name.

    ``agent_options`` apply to both agents, and both play under the first one's conditions.
    """
    conditions = protocol_for(game, protocol, published=agent == PUBLISHED, env=env)
    opened = conditions.open(game)  # a wrong name is refused as such, before an agent is looked for
    specs = [agent or usual_agent(game), *filter(None, [against])]
    found = [find_agent(opened, spec, agent_options or AgentOptions()) for spec in specs]
    names = [Path(spec).name for spec in specs]
    if len(set(names)) < len(names):
        names = specs if len(set(specs)) > 1 else [names[0], f"{names[0]} again"]
    agents = {name: policy for name, (policy, _) in zip(names, found, strict=True)}
    fingerprints = [fingerprint + (env or "") for _, fingerprint in found]
    return ask_and_report(opened, agents, conditions, options, fingerprints)


def ask_and_report(
    game: Game,
    agents: Mapping[str, Policy],
    protocol: Protocol,
    options: Questioning,
    fingerprints: list[str],
) -> Answers:
    """Question the first of one or two named agents, and write the results and the report."""
    out, names, (policy, *others) = options.out, list(agents), agents.values()
    config, about = options.preset.question, f"questions to {names[0]} playing {game.name}"
    config = replace(config, hidden_games=config.hidden_games or options.hidden_games)
    game.reset(first_seed(options.seed))
    checked_regions(options.regions or {}, game.frame().shape)
    details = {"questions": config, "seed": options.seed, "fingerprint": fingerprints}
    conditions = conditions_of(game, protocol) + ", for both agents" * bool(others)
    with claim(out, about, overwrite=options.overwrite, say=options.say, **details) as draft:
        answers = question(
            game,
            policy,
            protocol,
            config,
            regions=options.regions,
            against=others[0] if others else None,
            seed=options.seed,
        )
        subjects = [Subject("question", game.name, name, protocol.name) for name in names]
        save_rows(draft / RESULTS, rows_of(answers, subjects, options.seed, options.preset.name))
        findings = [finding._asdict() for finding in diagnose(answers)]
        text = json.dumps({"findings": findings, "version": FORMAT_VERSION}, indent=1)
        write_text(draft / FINDINGS, text + "\n")
        setting = f"{protocol.name} protocol: {conditions}; {options.preset.name} preset"
        write_answers(draft / REPORT, answers, names, f"{setting}, seed {options.seed}")
        save_figures(draft / FIGURES, answers)
    options.say("\n".join([f"Conditions of play: {conditions}.", *summary(answers)]))
    return answers


def rows_of(answers: Answers, subjects: list[Subject], seed: int, preset: str) -> list[Row]:
    """The figures of the agent that was questioned, and then those of any other."""

    def rows(agent: int, variant: str, metrics: Mapping[str, Estimate | None]) -> list[Row]:
        known = {name: found for name, found in metrics.items() if found}
        return subjects[agent].rows(("expert", variant), known, seed, preset)

    def played(games: Games) -> dict[str, Estimate]:
        cut = Estimate(games.cut / games.mean.n, None, None, games.mean.n)
        return {"return": games.mean, "cut_share": cut}

    def relied(agent: int, reliance: Mapping[str, Reliance]) -> list[Row]:
        named = {f"reliance/{name}": each for name, each in reliance.items()}
        own = rows(agent, "", {name: each.changed for name, each in named.items()})
        return own + rows(agent, "control", {name: each.control for name, each in named.items()})

    checks = {"memory": answers.memory, "wavering": answers.wavering}
    ages = {f"screen_reliance/{age}": share for age, share in enumerate(answers.by_age)}
    found = rows(0, "", {**played(answers.games), **checks, **ages, "agreement": answers.agreement})
    found += relied(0, answers.reliance)
    for name, games in answers.hidden_games.items():
        found += rows(0, f"{name} hidden", played(games))
    if answers.rival_games:
        found += rows(1, "", played(answers.rival_games)) + relied(1, answers.rival_reliance)
    return found
