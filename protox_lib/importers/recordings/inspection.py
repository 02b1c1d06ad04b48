"""What was read, what was assumed, and what looks wrong."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.demos.splits import MIN_STEPS
from protox_lib.importers.recordings.names import listing
from protox_lib.importers.recordings.steps import Notes

RARE_STEPS, RARE_SHARE = 10, 0.005  # an action under either is rare


@dataclass(frozen=True)
class Inspection:
    """An account of some demonstrations. ``print`` it, or call ``as_dict``.

    Attributes:
        format: The kind of file.
        steps: Steps that were read.
        episodes: Episodes that they fall into.
        action_counts: Steps for each action's name, in the order of the actions' numbers.
            Every step counts for each continuous control.
        layout: How one observation was stored.
        state_shape: The shape of what the explainer will see.
        assumptions: Choices that the reader made.
        warnings: What may spoil an explainer.
    """

    format: str
    steps: int
    episodes: int
    action_counts: dict[str, int]
    layout: str
    state_shape: tuple[int, ...]
    assumptions: list[str]
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return asdict(self) | {"state_shape": list(self.state_shape)}

    def __str__(self) -> str:
        counts = [f"{name}: {count:,}" for name, count in self.action_counts.items() if count]
        lines = [
            ("Format", self.format),
            ("Steps", f"{self.steps:,}"),
            ("Episodes", f"{self.episodes:,}"),
            ("Actions", ", ".join(counts)),
            ("Layout", self.layout),
            ("States", str(self.state_shape)),
            *(("Assumed", text) for text in self.assumptions),
            *(("Warning", text) for text in self.warnings),
        ]
        return "\n".join(
            textwrap.fill(
                # A name from a file must not send control codes to the terminal.
                "".join(letter if letter.isprintable() else "?" for letter in text),
                width=100,
                initial_indent=f"{label:10}",
                subsequent_indent=" " * 10,
                break_on_hyphens=False,
            )
            for label, text in lines
        )


def inspect(demos: Demonstrations, format: str, layout: str, notes: Notes) -> Inspection:
    """Count the steps, and look for the faults that are common in demonstrations."""
    chosen, count = demos.actions.ndim == 1, len(demos.action_names)
    totals = (
        np.bincount(demos.actions, minlength=count).tolist() if chosen else [len(demos)] * count
    )
    counts = dict(zip(demos.action_names, totals, strict=True))
    episodes = len(np.unique(demos.episode_ids))
    if len(demos) < MIN_STEPS:
        notes.warn(f"{len(demos)} steps are too few to train on. Record at least {MIN_STEPS}.")
    if episodes < 3:
        notes.warn(
            f"With only {'one episode' if episodes == 1 else 'two episodes'}, training and test "
            "steps are stretches of the same play, which flatters the explainer. Record at least "
            "three episodes, or mark them with --episode-key."
        )
    if chosen:
        _review_actions(counts, notes)
    _review_states(demos, notes)
    shape, said = demos.states.shape[1:], (list(notes.assumptions), list(notes.warnings))
    return Inspection(format, len(demos), episodes, counts, layout, shape, *said)


def _review_actions(counts: dict[str, int], notes: Notes) -> None:
    used = [name for name, count in counts.items() if count]
    if len(used) == 1:
        notes.warn(
            f"Only one action, {used[0]!r}, is ever taken, so there is no choice to explain. "
            "Training needs at least two. Check the recording, and --action-key."
        )
        return
    few = max(RARE_STEPS, RARE_SHARE * sum(counts.values()))
    if rare := [name for name in used if counts[name] < few]:
        notes.warn(
            f"Very rare actions: {listing(rare)}, with as few as "
            f"{min(counts[name] for name in rare)} steps. Their prototypes may all show one "
            "example, and the test set may have none. Record more, or merge them with others."
        )
    if unused := [name for name in counts if name not in used]:
        notes.assume(f"These actions keep their numbers but are never taken: {listing(unused)}.")


def _review_states(demos: Demonstrations, notes: Notes) -> None:
    keys = demos.state_keys
    distinct = len(np.unique(keys))
    if distinct == 1 and len(demos) > 1:
        notes.warn(
            "All frames are identical, so there is nothing to learn from. An emulator may reuse "
            "its screen buffer: record frame.copy(). A --crop can also cut away all that moves."
        )
    elif np.sum(keys[1:] == keys[:-1]) > 0.9 * len(keys):
        notes.warn(
            "Over 90% of steps have frames identical to the step before. An emulator may reuse "
            "its screen buffer: record frame.copy()."
        )
    elif distinct < len(demos) / 2:
        notes.warn(
            f"Only {distinct:,} of {len(demos):,} states are different. Test data will repeat "
            "training data, so judge the explainer by its unseen fidelity."
        )
