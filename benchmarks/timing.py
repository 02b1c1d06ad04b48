"""Timing a pair."""

import time
from collections.abc import Callable
from typing import Any

import cv2
import joblib
import torch

Result = dict[str, Any]

clock: Callable[[], float] = time.perf_counter
cores: int = joblib.cpu_count()


def use_one_core() -> None:
    """Run on one thread and count its CPU time, which other programs disturb far less."""
    global clock, cores
    clock, cores = time.process_time, 1
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def seconds(work: Callable[[], object]) -> float:
    """The time that one call takes."""
    start = clock()
    work()
    return clock() - start


def compare(
    name: str,
    target: float,
    ours: Callable[[], object],
    peer: Callable[[], object],
    rounds: int = 2,
) -> Result:
    """Alternate the two sides, so that both meet the same machine, and keep the best of each."""
    times = [(seconds(ours), seconds(peer)) for _ in range(rounds)]
    return result(name, target, *map(min, zip(*times, strict=True)))


def result(name: str, target: float, ours_seconds: float, peer_seconds: float) -> Result:
    """One row."""
    return {
        "name": name,
        "ratio": peer_seconds / ours_seconds,
        "target": target,
        "ours_seconds": ours_seconds,
        "peer_seconds": peer_seconds,
    }
