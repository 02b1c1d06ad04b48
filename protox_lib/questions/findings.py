"""Rules that name a cause from an agent's answers. They know the game, and nothing of the agent."""

from collections import Counter
from typing import Literal, NamedTuple

from protox_lib.evaluation.intervals import Estimate
from protox_lib.questions.experiments import Answers
from protox_lib.questions.parts import grid
from protox_lib.questions.reliance import NOTABLE, STEADY, Reliance, wavers

DISTRACTING = 0.02  # a part outside the field whose hiding changes more is a distraction
IGNORED = 0.25  # an object is ignored if it matters less than this share of another
BUSY_STEPS = 100  # something must be there for this many steps for silence to mean anything
TIMELY = 0.05  # an older screen must change this many decisions for the agent to count as late
CROWDED, FEWEST_LOSSES = 0.7, 10  # a cell with this share of that many losses is a weak spot

Kind = Literal["distracted", "blind", "blind spot", "late", "weak spot"]


class Finding(NamedTuple):
    """A suspected flaw. ``where`` names the objects or the cells, or counts the steps."""

    kind: Kind
    where: tuple[str, ...]
    words: str


def diagnose(answers: Answers) -> list[Finding]:
    """Every rule's findings. None is no proof of health: an agent can see all, and choose badly."""
    if answers.wavering.value > NOTABLE:
        return []
    return by_reliance(answers) or weak_spots(answers)


def by_reliance(answers: Answers) -> list[Finding]:
    """The findings that come from hiding parts of the screen, or whole screens."""
    rules = distractions, blindness, blind_spots, lateness
    return [finding for rule in rules for finding in rule(answers)] if answers.reads_screen else []


def distractions(answers: Answers) -> list[Finding]:
    """Hiding something outside the field of play changes decisions."""
    scene, found = answers.scene, {}
    for name, each in answers.reliance.items():
        region = each.part.region or (scene and scene.displays.get(name))
        if scene and region and not scene.in_field(region) and each.changed.value > DISTRACTING:
            found[name] = f"hiding {name} ({region}) changes {each.changed.value:.0%}"
    words = (
        "It is steered by something outside the field of play: "
        f"{', and '.join(found.values())} of its decisions."
    )
    return [Finding("distracted", tuple(found), words)] if found else []


def blindness(answers: Answers) -> list[Finding]:
    """While it is on the screen, an object that a player needs matters far less than another."""
    found, needed = [], answers.scene.needed if answers.scene else ()
    objects = {name: each for name, each in answers.reliance.items() if each.part.kind == "object"}
    seen = {name: each for name, each in objects.items() if name in needed and _busy(each)}
    shares = {name: each.changed.value / each.visible for name, each in seen.items()}
    for name, each in seen.items():
        if shares[name] < max(NOTABLE, IGNORED * max(shares.values())):
            words = (
                f"It all but ignores the {name}, which a player needs: hiding the {name} changes "
                f"{each.changed.value:.1%} of its decisions."
            )
            found.append(Finding("blind", (name,), words))
    return found


def blind_spots(answers: Answers) -> list[Finding]:
    """Things often happen in a cell of the field, and hiding them never changes a decision."""
    field = grid(answers.background.shape, answers.scene, in_field=True)
    cells = tuple(
        name
        for name, each in answers.reliance.items()
        if each.part.kind == "cell" and name in field and _busy(each) and each.changed.value == 0
    )
    listed = "cell" + "s" * (len(cells) > 1) + " " + ", ".join(name[-2:] for name in cells)
    words = (
        f"It does not react to part of the field: things happen in {listed}, and hiding them "
        "changes no decision."
    )
    return [Finding("blind spot", cells, words)] if cells else []


def lateness(answers: Answers) -> list[Finding]:
    """Emptying the newest screen changes no decision, and emptying an older one does."""
    shares = [share.value for share in answers.by_age]
    lag = next((age for age, share in enumerate(shares) if share > 0), 0)
    if lag == 0 or max(shares) < TIMELY:
        return []
    screens = "the newest screen" if lag == 1 else f"any of the {lag} newest screens"
    words = (
        f"It reacts late: emptying {screens} changes no decision, while an older one changes "
        f"{max(shares):.0%}."
    )
    return [Finding("late", (str(lag),), words)]


def weak_spots(answers: Answers) -> list[Finding]:
    """Most losses happen in one cell. That is a symptom, so it is named only if no cause is."""
    if not answers.scene:
        return []
    name, (height, width) = answers.scene.needed[0], answers.background.shape[:2]
    cells, counts = grid((height, width), answers.scene), Counter[str]()
    for x, y in (place[name].centre for place in answers.places if name in place):
        x, y = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
        counts.update(cell for cell, region in cells.items() if region.holds(x, y))
    for cell, count in counts.most_common(1):
        if counts.total() >= FEWEST_LOSSES and count >= CROWDED * counts.total():
            words = (
                f"It has a weak spot: {count} of its {counts.total()} losses came with the {name} "
                f"in {cell}."
            )
            return [Finding("weak spot", (cell,), words)]
    return []


def _busy(reliance: Reliance) -> bool:
    return reliance.visible * reliance.changed.n >= BUSY_STEPS


def summary(answers: Answers) -> list[str]:
    """The answers in a few sentences."""
    lines = [f"The agent's mean return is {answers.games}.", *warnings_of(answers)]
    named = {name: each for name, each in answers.reliance.items() if each.part.kind != "cell"}
    cells = sorted(
        answers.reliance.keys() - named, key=lambda n: (-answers.reliance[n].changed.value, n)
    )
    for name in [*named, *cells[:3]] if answers.reads_screen else []:
        each = answers.reliance[name]
        control = f", and its control {each.control.value:.1%}" if each.control else ""
        lines.append(f"Hiding {name} changes {each.changed.value:.1%} of its decisions{control}.")
    lines += [f"With {n} hidden, its mean return is {g}." for n, g in answers.hidden_games.items()]
    if answers.agreement:
        lines.append(f"The two agents agree at {answers.agreement.value:.1%} of the steps.")
    return lines + [f"Finding: {finding.words}" for finding in diagnose(answers)]


def warnings_of(answers: Answers) -> list[str]:
    """What limits the answers."""
    blind = (
        "No change to the screen moves this agent's scores. It goes by something else, such as "
        "the console's memory or a list of features, so it cannot be asked where it looks."
    )
    static = [
        f"The region {name} has no figure: it never differed from the background, so there was "
        "nothing in it to hide."
        for name in answers.never_hidden
    ]
    own = cautions(answers.wavering, answers.memory, answers.config.depth)
    return own + (static if answers.reads_screen else [blind])


def cautions(wavering: Estimate, memory: Estimate | None, depth: int) -> list[str]:
    """Sentences about an agent that answers at random, or remembers more than ``depth`` frames."""
    if wavering.value > NOTABLE:
        said = wavers("the agent", wavering)
        return [f"{said}, so what it relies on cannot be measured. {STEADY}"]
    return memory_note(memory.value, depth) if memory else []


def memory_note(changed: float, depth: int) -> list[str]:
    """A sentence if that share of decisions needs more than ``depth`` frames, and else none."""
    note = (
        f"The agent's memory outruns the {depth} frames that an explainer sees: shown only those, "
        f"it changes {changed:.0%} of its decisions. No explainer of {depth} frames can copy it "
        "exactly."
    )
    return [note] if changed > NOTABLE else []
