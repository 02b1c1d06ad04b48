"""The report of ``protox question``, and its figures as files."""

from collections.abc import Sequence
from pathlib import Path

from protox_lib.questions.clips import Clip
from protox_lib.questions.experiments import Answers
from protox_lib.questions.findings import diagnose, warnings_of
from protox_lib.runtime.files import write_text, writing
from protox_lib.viz.answers import clips_html, draw, film_of, reliance_html, trailed
from protox_lib.viz.html import render
from protox_lib.viz.pictures import picture_row

OPEN_LOSSES, FOLDED_LOSSES, SAVED = 4, 60, 2  # clips of each kind
EDITS = 4  # the smallest, for each decision
FIGURES = ("critical-*.gif", "loss-*.gif", "saliency*.png", "edits-*.png", "reliance.png")


def write_answers(path: Path, answers: Answers, names: Sequence[str], setting: str) -> None:
    """Write a report that opens offline. ``names`` are the agent's, and then any rival's."""

    def clips(some: Sequence[Clip]) -> object:
        return clips_html(some) if some else None

    tested = answers.reliance and (answers.reads_screen or answers.agreement)
    sharpest = answers.disagreements
    choices = [
        f"{names[0]}: {each.moment.choice}\n{names[-1]}: {answers.action_names[each.other]}"
        for each in sharpest
    ]
    page = render(
        "answers",
        answers=answers,
        names=names,
        setting=setting,
        findings=diagnose(answers),
        warnings=warnings_of(answers),
        critical=clips(answers.critical),
        losses=clips(answers.losses[:OPEN_LOSSES]),
        more_losses=clips(answers.losses[OPEN_LOSSES:][:FOLDED_LOSSES]),
        reliance=tested and reliance_html(answers, names),
        mean_map=answers.saliency and draw(answers.saliency),
        examples=[
            (each.moment, draw(each.saliency), each.edits and draw(each.edits[:EDITS]))
            for each in answers.examples
        ],
        sharpest=picture_row([trailed(each.moment) for each in sharpest], choices),
    )
    write_text(path, page.html)


def save_figures(folder: Path, answers: Answers) -> None:
    """Write the first clips as GIFs, and the maps and edits as PNGs, in place of earlier ones."""
    with writing(folder):
        for earlier in [path for pattern in FIGURES for path in folder.glob(pattern)]:
            earlier.unlink()
    for name, clips in ("critical", answers.critical), ("loss", answers.losses):
        for number, clip in enumerate(clips[:SAVED], 1):
            film_of([clip]).save(folder / f"{name}-{number}.gif")
    if answers.saliency:
        draw(answers.saliency).save(folder / "saliency.png")
    if answers.saliency and answers.reliance:
        draw(answers).save(folder / "reliance.png")
    for number, example in enumerate(answers.examples, 1):
        draw(example.saliency).save(folder / f"saliency-{number}.png")
        if example.edits:
            draw(example.edits[:EDITS]).save(folder / f"edits-{number}.png")
