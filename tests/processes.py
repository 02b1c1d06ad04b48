"""Running the real command in a real process."""

import os
import subprocess
import sys
import time

TINY = {
    "record.steps": 900,
    "record.max_episode_steps": 150,
    "record.lanes": 2,
    "pretrain.width": 2,
    "pretrain.epochs": 3,
    "protox.prototypes_per_action": 3,
    "protox.epochs": 12,
    "protox.last_layer_epochs": 3,
    "cloning.epochs": 3,
    "linear.epochs": 3,
    "compact.epochs": 3,
    "compact.prototypes_per_action": 2,
    "extra.steps": 600,
    "extra.max_episode_steps": 150,
    "extra.lanes": 2,
    "small.width": 4,
    "small.epochs": 2,
    "small.demos_epochs": 2,
    "small.least_updates": 1,
    "precedents.bank": 700,
    "play.episodes": 2,
    "play.max_steps": 80,
}


def tiny(**changes):
    """The options for a run of seconds. ``a__b=1`` changes the setting ``a.b``."""
    settings = TINY | {key.replace("__", "."): value for key, value in changes.items()}
    return [
        "--preset",
        "quick",
        "--device",
        "cpu",
        *(f"--set={k}={v}" for k, v in settings.items()),
    ]


def start(*arguments, module="protox_lib.cli", **options):
    """One thread each, since the order of sums, and so the last bits, depends on the number."""
    return subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        env={**os.environ, "OMP_NUM_THREADS": "1", "PROTOX_PROGRESS": "0"},
        **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options},
    )


def protox(*arguments, status=0, **options):
    """Run a command to its end, check its exit status, and return what it printed."""
    process = start(*arguments, **options)
    output = process.communicate(timeout=900)[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output


def wait_for(found, process):
    """Poll until ``found()`` gives something, while ``process`` lives."""
    deadline = time.monotonic() + 600
    while not (result := found()):
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result
