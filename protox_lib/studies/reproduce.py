"""Run the studies here or on a Dask cluster, and gather what they ship."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from protox_lib.evaluation.results import Row
from protox_lib.pipeline.folders import claim
from protox_lib.pipeline.presets import Preset
from protox_lib.pipeline.stages import Stages
from protox_lib.runtime.devices import choose_device
from protox_lib.runtime.errors import ProtoxError
from protox_lib.runtime.extras import missing_extra
from protox_lib.studies.job import Job, Outcome
from protox_lib.studies.jobs import run_job
from protox_lib.studies.scoreboard import needs
from protox_lib.studies.shipping import earlier_work, merged, publish, recover


def reproduce(
    jobs: Sequence[Job],
    out: Path,
    preset: Preset,
    *,
    device: str = "auto",
    scheduler: str | None = None,
    overwrite: bool = False,
    say: Callable[[str], None] = print,
) -> list[Row]:
    """Do ``jobs``, and add their files and results to ``out/pretrained``, laid out as they ship.

    What other jobs left there stays. If it is of other settings, only ``overwrite`` drops it.
    """
    stages, folder = Stages(out.resolve() / "stages"), (out / "pretrained").resolve()
    earlier_work(folder, preset, overwrite=overwrite)  # refuse before ``claim`` writes anything
    with claim(out, "the book's studies", overwrite=overwrite, preset=preset):
        recover(folder)
        earlier = earlier_work(folder, preset, overwrite=overwrite)
        if scheduler:
            outcomes = _on_cluster(jobs, preset, stages, device, scheduler, say)
        else:
            choose_device(device)
            outcomes = []
            for number, job in enumerate(jobs, 1):
                say(f"Job {number} of {len(jobs)}: {job}")
                outcomes.append(run_job(job, preset, stages, device))
        work = merged(earlier, jobs, outcomes)
        publish(folder, work, preset)
        return work.rows


def _on_cluster(
    jobs: Sequence[Job],
    preset: Preset,
    stages: Stages,
    device: str,
    scheduler: str,
    say: Callable[[str], None],
) -> list[Outcome]:
    """If a worker dies, Dask gives its job to another, which goes on from the checkpoint."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise missing_extra("cluster", "--scheduler") from error
    try:
        client = Client(scheduler, timeout=20)
    except (OSError, ValueError) as error:
        raise ProtoxError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from error
    futures: dict[Job, Any] = {}

    def submit(job: Job) -> Any:
        if job not in futures:
            before = [submit(needed)] if (needed := needs(job)) else []
            futures[job] = client.submit(
                _on_worker, job, preset, stages, device, *before, pure=False
            )
        return futures[job]

    with client:
        submitted = {submit(job): job for job in jobs}
        say(f"Sent {len(futures)} jobs to {scheduler}. They start as workers become free.")
        for future in as_completed(submitted):
            future.result()
            say(f"Finished: {submitted[future]}")
        return client.gather(list(submitted))


def _on_worker(job: Job, preset: Preset, stages: Stages, device: str, *_before: Outcome) -> Outcome:
    if not stages.folder.parent.is_dir():
        raise ProtoxError(
            f"A worker cannot see {stages.folder.parent}. Give --out a folder that every "
            "machine has at the same path."
        )
    return run_job(job, preset, stages, device)
