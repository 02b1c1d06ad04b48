"""What ``protox probe`` does: Supervise Thyself's encoders and controls on random play."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from protox_lib.demos.demonstrations import Demonstrations
from protox_lib.demos.recording import Recording
from protox_lib.demos.replayer import replay
from protox_lib.demos.splits import Splits
from protox_lib.encoders.conv import ConvEncoder
from protox_lib.evaluation.agreement import seen_before
from protox_lib.evaluation.intervals import Estimate, estimate
from protox_lib.evaluation.results import Row, load_rows, save_rows
from protox_lib.pipeline.experiment import Subject
from protox_lib.pipeline.folders import RESULTS, claim, model_file
from protox_lib.pipeline.presets import BOOK, Preset
from protox_lib.pipeline.shipped import RANDOM_PLAYER, shipped_file
from protox_lib.pipeline.stages import Stages
from protox_lib.probing.config import ProbingConfig
from protox_lib.probing.methods import METHODS, load_encoder, save_encoder, train_encoder
from protox_lib.probing.play import (
    RANDOM,
    SETTINGS,
    frame_view,
    record_random,
    setting_of,
    split_frames,
)
from protox_lib.probing.probes import fit_probe
from protox_lib.probing.scoring import (
    embed,
    majority_probe,
    prediction_metrics,
    probe_metrics,
    shuffled_probe,
)
from protox_lib.runtime.checkpoints import Checkpoint
from protox_lib.runtime.devices import choose_device
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.files import copy_file

# The controls replace the probe. They read the multi-head encoder, which gives them most to use.
CONTROLS = {"majority": majority_probe, "shuffled": shuffled_probe}
FLAPPY_ONLY = ("three-heads", "multi-head-colour")


def probed_methods(game: str) -> list[str]:
    """Every encoder and control of one game."""
    if game not in SETTINGS:
        raise ProtoxError(
            f"There is no probing study of {game!r}. Choose one of: {', '.join(SETTINGS)}."
        )
    return [*(m for m in METHODS if game == "flappy-bird" or m not in FLAPPY_ONLY), *CONTROLS]


@dataclass(frozen=True)
class Probing:
    """One encoder or control on one game. Its fields name its stages, so they must stay."""

    study: str
    game: str
    model: str
    seed: int
    agent: str = RANDOM_PLAYER
    protocol: str = RANDOM.name


def recording_file(game: str, config: ProbingConfig, stages: Stages, *, elsewhere: bool) -> Path:
    """Random play, the same for every seed. The place ``elsewhere`` gives a test set alone."""
    steps = config.train_frames + config.held_out_frames
    steps, seed = (config.held_out_frames // 2, 2) if elsewhere else (steps, 0)

    def make(path: Path, checkpoint: Path) -> None:
        record_random(game, steps, config.size, seed=seed, checkpoint=checkpoint).save(path)

    return stages.get("recording", [game, RANDOM, setting_of(game), steps, seed], make)


def measure(
    job: Probing, preset: Preset, stages: Stages, device: str
) -> tuple[list[Row], Path, dict[str, Path]]:
    """A job's rows, its encoder's file, and the recording of each place that it is tested in."""
    config, setting, on = preset.probing, setting_of(job.game), choose_device(device)
    places = {job.game: recording_file(job.game, config, stages, elsewhere=False)}
    if setting.elsewhere:
        places[setting.elsewhere] = recording_file(
            setting.elsewhere, config, stages, elsewhere=True
        )
    splits = split_frames(Recording.load(places[job.game]), config.size, config.train_frames)
    method = "multi-head" if job.model in CONTROLS else job.model

    def train(path: Path, checkpoint: Path) -> None:
        log = Checkpoint(checkpoint)
        encoder = train_encoder(
            method, splits.train, config, seed=job.seed, device=on, checkpoint=log
        )
        save_encoder(path, encoder, log.history)

    file = stages.get(method, [places[job.game].name, config, job.seed], train)

    def score(path: Path, _: Path) -> None:
        away = {
            place: replay(Recording.load(recording), frame_view(config.size))
            for place, recording in places.items()
            if place != job.game
        }
        save_rows(path, _rows(job, preset.name, load_encoder(file)[0].to(on), splits, away))

    return load_rows(stages.get("probes.json", [file.name, job, preset.name], score)), file, places


def _rows(
    job: Probing, preset: str, encoder: ConvEncoder, splits: Splits, away: dict[str, Demonstrations]
) -> list[Row]:
    """A row's variant names the place that it was tested in, unless that is the game itself."""
    train, val, test = (embed(encoder, demos) for demos in splits)
    tests = {"": test} | {place: embed(encoder, demos) for place, demos in away.items()}
    found: dict[str, dict[str, Estimate]] = {place: {} for place in tests}
    variables, known = setting_of(job.game).variables, [splits.train, splits.val]
    for variable in variables:
        fit = CONTROLS.get(job.model, fit_probe)
        probe = fit(train.labelled(variable), val.labelled(variable))
        for place, frames in tests.items():
            found[place] |= probe_metrics(probe, variable, frames, known)
    if job.model in METHODS:
        found[""] |= prediction_metrics(variables, train, val, test)
    if job.model == "majority":
        found[""]["seen_share"] = estimate(seen_before(splits.test, known), splits.test.episode_ids)
    subject = Subject(job.study, job.game, job.agent, job.protocol)
    return [
        row
        for place, metrics in found.items()
        for row in subject.rows((job.model, place), metrics, job.seed, preset)
    ]


def probe_game(
    game: str,
    out: Path,
    preset: Preset,
    *,
    seed: int,
    device: str = "auto",
    overwrite: bool = False,
    say: Callable[[str], None] = print,
) -> list[Row]:
    """Do one game's jobs. ``out`` gets ``results.json``, and a file for each encoder."""
    jobs, rows = [Probing("probing", game, name, seed) for name in probed_methods(game)], []
    choose_device(device)
    RANDOM.open(game)  # a missing emulator or ROM is reported before a folder is made
    with claim(
        out, f"probes of {game}", overwrite=overwrite, say=say, preset=preset, seed=seed
    ) as draft:
        for number, job in enumerate(jobs, 1):
            say(f"{number} of {len(jobs)}: {job.model}")
            found, file, _ = measure(job, preset, Stages(out / "stages"), device)
            rows += found
            if job.model in METHODS:
                copy_file(file, model_file(draft, job.model))
        save_rows(draft / RESULTS, rows)
    return rows


def shipped_frames(recording: Recording, split: str | None) -> Demonstrations:
    """Shipped random play, as the shipped encoders see it. ``load_demos`` comes here."""
    config = BOOK.probing
    if split and recording.game in SETTINGS:
        return getattr(split_frames(recording, config.size, config.train_frames), split)
    if split in ("train", "val"):
        raise ProtoxError(f"{recording.game} is only tested on. Leave out split, or give 'test'.")
    return replay(recording, frame_view(config.size))


def shipped_encoder(game: str, method: str) -> ConvEncoder:
    """The encoder of seed 0."""
    return load_encoder(shipped_file(game, RANDOM_PLAYER, method))[0]
