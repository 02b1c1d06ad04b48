"""Peak memory and time of a whole run at several sizes: ``python -m benchmarks.scaling``."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Annotated

import typer

ONE_EPOCH = [
    f"{stage}.epochs=1" for stage in ("pretrain", "protox", "cloning", "linear", "compact")
]


def measure(steps: int, preset: str) -> dict[str, float]:
    """Run every stage of ProtoX and its baselines for one epoch, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "protox_lib.cli", "run", "pong", "--preset", preset]
        command += ["--methods", "protox-compact,protox,resnet-bc-frozen,protox-untrained"]
        for setting in f"record.steps={steps}", "play.episodes=1", *ONE_EPOCH:
            command += ["--set", setting]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, "--out", f"{folder}/run"],
            env={**os.environ, "PROTOX_CACHE": f"{folder}/cache"},
            stdout=sys.stderr,
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"The run of {steps} steps failed.")
    return {
        "steps": steps,
        "seconds": round(time.perf_counter() - start),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_gigabytes": round(
            usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024), 2
        ),
    }


def main(
    sizes: Annotated[list[int] | None, typer.Argument(help="Steps to record.")] = None,
    preset: str = "quick",
) -> None:
    """Print one JSON row for each size. Needs Linux or macOS, and 16 kB of disk a step."""
    for steps in sizes or [40_000, 400_000]:
        typer.echo(json.dumps(measure(steps, preset)))


if __name__ == "__main__":
    typer.run(main)
