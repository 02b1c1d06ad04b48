"""The study ``truth``: five checks of the shipped explainers' explanations, on test states.

Every figure is a share. A row's variant names the kind of map, if there is one, and then the
control, if it is one: ``"prototype, black"``, ``"prototype, black, chance"``, ``"chance"``.
"""

import hashlib
import itertools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import torch

from protox_lib.demos.demonstrations import CHUNK, Demonstrations
from protox_lib.demos.recording import Recording
from protox_lib.demos.replayer import split_recording
from protox_lib.evaluation.intervals import Estimate, estimate, share
from protox_lib.evaluation.likeness import true_distances
from protox_lib.evaluation.results import load_rows, save_rows
from protox_lib.explain.explainer import PrototypePolicy
from protox_lib.explain.importance import Fill, Target, importance_maps, top_pixels
from protox_lib.explain.map_checks import (
    masking_effects,
    moved_at_random,
    object_masks,
    randomised,
    share_beaten,
    share_lit,
)
from protox_lib.explain.prototype_checks import (
    area_under_curve,
    closer_than_rivals,
    prototype_steps,
    top_prototypes,
)
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.presets import BOOK, Preset
from protox_lib.pipeline.shipped import shipped_file
from protox_lib.pipeline.stages import Stages
from protox_lib.runtime.devices import choose_device
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.scoreboard import GAMES

Findings = dict[tuple[str, str], Estimate]  # by variant and metric


@dataclass(frozen=True)
class TruthConfig:
    """The sizes of the checks.

    Attributes:
        mapped: Test states that get importance maps. The other checks use every test state.
        window: Side of a map's window.
        stride: Pixels between windows.
        placements: Random places that the lit pixels are compared with.
        foreign: States of each strange kind that the warning is tried on.
    """

    mapped: int = 50
    window: int = 14
    stride: int = 7
    placements: int = 6
    foreign: int = 300


# Most of Pong's screen is background, where a map costs little, so it gets more of them.
CONFIGS = {game: TruthConfig(mapped=80) if game == "pong" else TruthConfig() for game in GAMES}
JOBS = [Job("truth", game, model) for game in GAMES for model in ("protox", "protox-compact")]


def spread_steps(demos: Demonstrations, count: int, seed: int) -> np.ndarray:
    """One step at random from each of ``count`` equal stretches, so that all episodes take part."""
    generator = np.random.default_rng(seed)
    stretches = np.array_split(np.arange(len(demos)), min(count, len(demos)))
    return np.array([generator.choice(stretch) for stretch in stretches])


def _mean(values: np.ndarray, episode_ids: np.ndarray) -> Estimate:
    return share(values[~np.isnan(values)], episode_ids[~np.isnan(values)])


def check_maps(
    explainer: PrototypePolicy,
    train: Demonstrations,
    test: Demonstrations,
    config: TruthConfig,
    seed: int,
) -> Findings:
    """Checks 1 to 3, on maps of each state against the first prototype of its explanation."""
    steps, generator = spread_steps(test, config.mapped, seed), np.random.default_rng(seed)
    states, sources = test.states[steps], prototype_steps(explainer, train)
    top = top_prototypes(explainer, explainer.similarities(states))
    untrained = randomised(explainer, seed=seed)
    found: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.full(len(steps), np.nan))

    for k, target, fill in itertools.product(np.unique(top), get_args(Target), get_args(Fill)):
        kind, own, served = f"{target}, {fill}", explainer.prototype_states[k], top == k
        how = {"window": config.window, "stride": config.stride, "fill": fill, "target": target}
        maps = [importance_maps(each, states[served], k, **how) for each in (explainer, untrained)]
        for at, lit, control in zip(np.flatnonzero(served), *map(top_pixels, maps), strict=True):
            if target == "input":
                image, other, objects = states[at], own, object_masks(test, steps[at])
            else:
                image, other, objects = own, states[at], object_masks(train, sources[k])
            for name, region in objects.items():
                found[kind, f"object_lit/{name}"][at] = share_lit(lit, region)
                found[f"{kind}, randomised", f"object_lit/{name}"][at] = share_lit(control, region)
                found[f"{kind}, chance", f"object_lit/{name}"][at] = lit.mean()

            masks = np.stack([lit, control, *moved_at_random(lit, config.placements, generator)])
            effects = masking_effects(explainer, image, other, masks, fill)
            found[kind, "masking_wins/random"][at] = share_beaten(effects[0], effects[2:])
            found[kind, "masking_wins/randomised"][at] = share_beaten(effects[0], effects[1:2])

            found[kind, "still_lit"][at] = share_lit(control, lit)
            found[f"{kind}, chance", "still_lit"][at] = control.mean()
    return {key: _mean(values, test.episode_ids[steps]) for key, values in found.items()}


def _nearest_in_pixels(
    explainer: PrototypePolicy, test: Demonstrations, actions: np.ndarray
) -> np.ndarray:
    """For each state, the prototype of its action in ``actions`` whose pixels differ least."""

    def flat(states: np.ndarray) -> torch.Tensor:
        return (torch.tensor(states) - explainer.model.encoder.centre.cpu()).flatten(1)

    prototypes = flat(explainer.prototype_states[:])
    chunks = (flat(test.states[at : at + CHUNK]) for at in range(0, len(test), CHUNK))
    distances = torch.cat([torch.cdist(chunk, prototypes) for chunk in chunks]).numpy()
    return np.where(explainer.prototype_actions == actions[:, None], distances, np.inf).argmin(1)


def check_likeness(
    explainer: PrototypePolicy, train: Demonstrations, test: Demonstrations, near: np.ndarray
) -> Findings:
    """Check 4. ``near`` holds the similarities of the test states, (states, prototypes)."""
    truth, theirs = test.true_state, train.subset(prototype_steps(explainer, train)).true_state
    actions, top = explainer.prototype_actions, top_prototypes(explainer, near)
    picks = {
        "": top,
        "most similar": np.where(actions == actions[top, None], near, -1).argmax(axis=1),
        "pixels": _nearest_in_pixels(explainer, test, actions[top]),
    }

    def closer(picked: np.ndarray, variables: list[str]) -> Estimate:
        distances = true_distances({name: truth[name] for name in variables}, theirs)
        return _mean(closer_than_rivals(distances, picked, actions), test.episode_ids)

    found = {(variant, "truly_closer"): closer(picks[variant], [*truth]) for variant in picks}
    return found | {("", f"truly_closer/{name}"): closer(top, [name]) for name in truth}


def check_warning(
    explainer: PrototypePolicy, test: Demonstrations, near: np.ndarray, foreign: int, seed: int
) -> Findings:
    """Check 5. The control is the margin between the two actions with the most evidence."""
    evidence, episodes = near @ explainer.weights.T, test.episode_ids
    wrong = explainer.action_kind.chosen(evidence) != test.actions
    second, first = np.sort(evidence, axis=1)[:, -2:].T
    warned = near.max(axis=1) < explainer.familiar_similarity
    found = {
        ("", "warned/test"): estimate(warned, episodes),
        ("", "disagreement/warned"): estimate(wrong[warned], episodes[warned]),
        ("chance", "disagreement/warned"): estimate(wrong, episodes),
        ("", "warning_auc"): area_under_curve(-near.max(axis=1), wrong, episodes),
        ("margin", "warning_auc"): area_under_curve(second - first, wrong, episodes),
    }
    steps = spread_steps(test, foreign, seed)
    states = test.states[steps]
    noise = np.random.default_rng(seed).integers(256, size=states.shape, dtype=np.uint8)
    for name, strange in ("upside_down", states[:, :, ::-1]), ("noise", noise):
        warned = explainer.similarities(strange).max(axis=1) < explainer.familiar_similarity
        found["", f"warned/{name}"] = estimate(warned, episodes[steps])
    return found


def run(job: Job, preset: Preset, stages: Stages, device: str) -> Outcome:
    """Check a shipped explainer. Nothing is trained, so the preset plays no part."""
    files = [shipped_file(job.game, job.player, what) for what in (job.model, "recording")]
    config = CONFIGS[job.game]

    def make(path: Path, _: Path) -> None:
        explainer = PrototypePolicy.load(files[0])
        explainer.model.to(choose_device(device))
        train, _val, test = split_recording(Recording.load(files[1]), explainer.view)
        near = explainer.similarities(test.states)
        found = check_maps(explainer, train, test, config, job.seed)
        found |= check_likeness(explainer, train, test, near)
        found |= check_warning(explainer, test, near, config.foreign, job.seed)
        subject, rows = Subject(job.study, job.game, job.player, job.protocol), []
        for (variant, metric), figure in found.items():
            if figure.n:
                rows += subject.rows((job.model, variant), {metric: figure}, job.seed, BOOK.name)
        save_rows(path, rows)

    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return Outcome(load_rows(stages.get("truth-rows.json", [job, hashes, config], make)))
