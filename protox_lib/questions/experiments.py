"""Put every question to an agent. The time grows with the steps, and the memory does not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from protox_lib.agents.policy import Policy, remembers
from protox_lib.demos.recording import Protocol
from protox_lib.evaluation.intervals import Estimate, estimate
from protox_lib.evaluation.scoring import mean_return
from protox_lib.games.base import Game
from protox_lib.games.regions import Region, Scene
from protox_lib.games.still import Still, still_of
from protox_lib.questions.clips import Clip, Highlights
from protox_lib.questions.config import QuestionConfig
from protox_lib.questions.edits import Counterfactual, nearest_contrast, smallest_edits
from protox_lib.questions.maps import Saliency, saliency
from protox_lib.questions.moments import HISTORY, Moment, background_of, watch
from protox_lib.questions.parts import checked_regions, parts_of
from protox_lib.questions.reliance import NOTABLE, STEADY, Reliance, changed_by_age, wavers
from protox_lib.questions.survey import Disagreement, Sample, Survey
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.progress import progress

FIRST_SEED = 700_000  # of the episodes, which no recording and no other return uses
SEEDS_APART = 1_000_000
EXAMPLES = 3
USUAL = QuestionConfig()


@dataclass(frozen=True)
class Games:
    """Whole games: their mean return, and how many of them were cut after ``limit`` steps."""

    mean: Estimate
    cut: int
    limit: int

    def __str__(self) -> str:
        over = f"{self.mean.value:,.1f} over {self.mean.n} "
        games = "game" + "s" * (self.mean.n > 1)
        cut = f"{games}, {self.cut} cut short at {self.limit:,} steps"
        return over + (cut if self.cut else f"whole {games}")


@dataclass(frozen=True, eq=False)
class Example:
    """One decision, where the agent looked, and the edits that change it."""

    moment: Moment
    saliency: Saliency
    edits: list[Counterfactual]


@dataclass(frozen=True, eq=False, repr=False)
class Answers:
    """What an agent's questioning found.

    Attributes:
        reads_screen: Whether any change to the screen moved its scores. If none did, it goes by
            something else, and the fields about the screen are empty.
        games: Its whole games. ``hidden_games`` has those with each thing hidden, if asked for.
        critical: Clips of its most critical decisions.
        losses: Clips of the seconds before its losses, of the first 64 at most.
        places: For every loss, where each known object was last seen.
        reliance: By the name of each region, object and cell.
        never_hidden: The named regions that never differed from the background, and so have none.
        by_age: The share of decisions that change when the screen of 0, 1, 2... steps ago is empty.
        memory: The share that change when all but the last ``config.depth`` screens are empty.
        wavering: The share that change with no change to the screen, when it is asked again. Above
            2%, a changed decision proves nothing, and the fields that count them are empty.
        saliency: Its mean saliency.
        examples: A few decisions, each the one of median confidence among those for its action.
        moments: Decisions drawn at random from its play, to ask more of.
        agreement: With another agent: the share of steps at which the two choose alike. That
            agent's own figures are ``rival_games`` and ``rival_reliance``.
    """

    game: str
    action_names: tuple[str, ...]
    config: QuestionConfig
    scene: Scene | None
    background: np.ndarray
    reads_screen: bool
    games: Games
    critical: list[Clip]
    losses: list[Clip]
    places: list[dict[str, Region]]
    moments: list[Moment]
    reliance: dict[str, Reliance]
    memory: Estimate | None
    wavering: Estimate
    never_hidden: list[str] = field(default_factory=list)
    by_age: list[Estimate] = field(default_factory=list)
    saliency: Saliency | None = None
    examples: list[Example] = field(default_factory=list)
    hidden_games: dict[str, Games] = field(default_factory=dict)
    agreement: Estimate | None = None
    disagreements: list[Disagreement] = field(default_factory=list)
    rival_games: Games | None = None
    rival_reliance: dict[str, Reliance] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Answers of an agent in {self.game}, from {self.config.steps:,} decisions>"


def question(
    game: Game,
    policy: Policy,
    protocol: Protocol,
    config: QuestionConfig = USUAL,
    *,
    regions: Mapping[str, Any] | None = None,
    against: Policy | None = None,
    seed: int = 0,
) -> Answers:
    """Let an agent play, and ask it again about changed screens.

    Args:
        game: An open game, such as ``protocol.open("pong")``.
        policy: The agent.
        protocol: The noise under which it plays.
        config: How much to ask.
        regions: Parts of the raw screen to hide, by name, each ``(x0, y0, x1, y1)``. Without any,
            a grid covers the screen. The game's known objects are hidden either way.
        against: Another agent, which is shown the same screens and never acts on them.
        seed: Seeds the episodes.
    """
    first = first_seed(seed)
    game.reset(first)
    named = checked_regions(regions or {}, game.frame().shape)
    play = partial(play_games, game, protocol=protocol, config=config, first=first)
    highlights, stills = Highlights(), Sample[Still](128, seed)
    games = play(policy, callbacks=[highlights.add, lambda moment: stills.add(moment.still)])
    background = background_of(stills.kept)

    parts = parts_of([*stills.kept, still_of(game)], named)
    survey = Survey([policy, *filter(None, [against])], parts, background, config.depth)
    sample = Sample[Moment](config.moments, seed)
    for moment in survey.run(game, protocol, config.steps, config.episodes, first):
        if moment.askable and moment.time >= min(HISTORY, config.steps // config.episodes - 1):
            sample.add(moment)
        elif not sample.kept:
            spare = moment  # for a game that never lasts that long
    moments, reliance = sample.kept or [spare], survey.reliance(0)
    answers = Answers(
        game.name,
        moments[0].action_names,
        config,
        game.scene,
        background,
        _reads_screen(reliance, moments),
        games,
        highlights.critical,
        highlights.losses,
        highlights.places,
        moments,
        reliance,
        survey.memory(),
        survey.wavering(),
        never_hidden=[name for name in named if name not in reliance],
    )
    if against:
        for k, who in enumerate(["the first agent", "the second agent"]):
            if (share := survey.wavering(k)).value > NOTABLE:
                raise ProtoxError(f"{wavers(who, share)}, so the two cannot be compared. {STEADY}")
        answers = replace(
            answers,
            agreement=survey.agreement(),
            disagreements=survey.disagreements,
            rival_games=play(against),
            rival_reliance=survey.reliance(1),
        )
    if config.hidden_games and answers.reads_screen:
        for part in (each.part for each in reliance.values() if each.part.kind != "cell"):
            hide = partial(part.hidden, background=background)
            answers.hidden_games[part.name] = play(policy, edit=hide)
    if answers.wavering.value > NOTABLE:
        return replace(answers, reliance={}, memory=None)
    return _with_single_steps(answers) if answers.reads_screen else answers


def compare(
    game: Game,
    policies: Sequence[Policy],
    protocol: Protocol,
    *,
    steps: int,
    episodes: int,
    depth: int,
    seed: int,
) -> tuple[Survey, bool]:
    """Only the reliance of some policies, with no controls, and whether the first reads screens."""
    first, sample = first_seed(seed), Sample[Moment](64, seed)
    for moment in watch(game, policies[0], protocol, seed=first, steps=steps // 2 + 1):
        sample.add(moment)
    stills = [moment.still for moment in sample.kept]
    parts = parts_of([*stills, still_of(game)], {})
    survey = Survey(policies, parts, background_of(stills), depth, controls=False)
    early = Sample[Moment](8, seed)
    for moment in survey.run(game, protocol, steps, episodes, first):
        if moment.askable:
            early.add(moment)
    return survey, _reads_screen(survey.reliance(0), early.kept)


def first_seed(seed: int) -> int:
    """The seed of the first episode."""
    if not (isinstance(seed, int) and 0 <= seed < 2**31):
        raise ProtoxError(f"The seed is {seed!r}. Give one from 0 to {2**31 - 1}.")
    return seed * SEEDS_APART + FIRST_SEED


def play_games(
    game: Game,
    policy: Policy,
    *,
    protocol: Protocol,
    config: QuestionConfig,
    first: int,
    callbacks: Sequence[Callable[[Moment], None]] = (),
    edit: Callable[[Still], Still] | None = None,
) -> Games:
    """Play whole games, and show each moment to every one of ``callbacks``."""
    returns, cut = np.zeros(config.games), 0
    with progress("playing", config.games, unit="game") as bar:
        for k in range(config.games):
            steps = config.game_steps
            for moment in watch(game, policy, protocol, seed=first + k, steps=steps, edit=edit):
                returns[k] += moment.reward
                for callback in callbacks:
                    callback(moment)
            cut += not moment.over
            bar.update()
    return Games(mean_return(returns), cut, config.game_steps)


def _reads_screen(reliance: Mapping[str, Reliance], moments: Sequence[Moment]) -> bool:
    """Whether hiding anything changed a choice, or the screen's negative moves any score."""

    def moved(moment: Moment) -> bool:
        negative = moment.ask([lambda still, _: still.painted(np.invert)])[0]
        return not np.allclose(negative, moment.scores, rtol=1e-4, atol=1e-4)

    return any(each.changed.value for each in reliance.values()) or any(map(moved, moments))


def _with_single_steps(answers: Answers) -> Answers:
    moments, background, mapped = answers.moments, answers.background, answers.config.mapped
    if remembers(moments[0].policy):
        # A memory is replayed for every window, so ask about few moments, and early ones.
        moments = sorted(moments, key=lambda moment: moment.time)[: 1 + len(moments) // 4]
        mapped = 1 + mapped // 8
    changed = np.array([changed_by_age(moment, background) for moment in moments])
    episodes = np.array([moment.episode for moment in moments])
    examples = []
    for moment in typical(moments):
        precedent = nearest_contrast(moment, answers.moments)
        edits = smallest_edits(moment, background, precedent=precedent)
        examples.append(Example(moment, saliency(moment, background), edits))
    return replace(
        answers,
        by_age=[estimate(column, episodes) for column in changed.T],
        saliency=saliency(moments[:: -(-len(moments) // mapped)], background),
        examples=examples,
    )


def typical(moments: Sequence[Moment]) -> list[Moment]:
    """For each of the commonest choices, the moment whose lead over the next best is the median."""
    moves = moments[0].action_kind.move_of
    choices, counts = np.unique([moves[moment.action] for moment in moments], return_counts=True)

    def lead(moment: Moment) -> float:
        return moment.scores.max() - moment.scores[moves != moves[moment.action]].max(initial=-1e9)

    groups = (
        sorted((moment for moment in moments if moves[moment.action] == choice), key=lead)
        for choice in choices[np.argsort(-counts, kind="stable")][:EXAMPLES]
    )
    return [group[len(group) // 2] for group in groups]
