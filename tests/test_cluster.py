import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import torch
from processes import TINY, start, wait_for

from protox_lib.pipeline.presets import get_preset
from protox_lib.studies.job import Job
from protox_lib.studies.reproduce import reproduce

pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"module": "dask", "stdout": subprocess.DEVNULL}


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and two workers that nothing restarts."""
    file = tmp_path / "scheduler.json"
    processes = [start("scheduler", *LOOPBACK, "--port=0", "--scheduler-file", file, **QUIET)]
    try:
        text = wait_for(
            lambda: file.exists() and file.read_text().endswith("}") and file.read_text(),
            processes[0],
        )
        address = json.loads(text)["address"]
        options = [address, *LOOPBACK, "--nthreads=1", "--no-nanny", "--local-directory", tmp_path]
        processes += [start("worker", *options, **QUIET) for _ in range(2)]
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def holds(worker, stage):
    """Whether this worker holds the lock of a stage."""
    with suppress(psutil.Error):
        return any(stage.stem in file.path for file in psutil.Process(worker.pid).open_files())


@pytest.fixture
def one_thread():
    """As the workers have: the order of sums, and so the last bits, depends on the number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, one_thread, tmp_path):
    address, workers = cluster
    local, remote = tmp_path / "local", tmp_path / "remote"
    two = [Job("seeds", "pong", "nearest-neighbour", 1), Job("seeds", "pong", "majority", 2)]
    # Pre-training must last long enough to be cut short.
    slow = {"encoder": "resnet", "reading": "single", "epochs": 6, "batch_size": 64}
    sizes = TINY | {"record.steps": 400, "record.max_episode_steps": 100}
    preset = get_preset("quick", sizes | {f"pretrain.{name}": slow[name] for name in slow})

    reproduce(two, local, preset, device="cpu")
    with ThreadPoolExecutor() as pool:
        client = pool.submit(reproduce, two, remote, preset, device="cpu", scheduler=address)

        def under_way():
            return list(remote.glob("stages/encoder-*.checkpoint")) or client.done()

        found = wait_for(under_way, workers[0])
        assert not client.done(), client.result()
        (busy,) = (worker for worker in workers if holds(worker, found[0]))
        busy.kill()
        assert not found[0].with_suffix(".safetensors").exists(), "the job was not cut short"
        client.result()

    results = [(folder / "pretrained/results.json").read_text() for folder in (local, remote)]
    assert results[0] == results[1]
    assert {tuple(row["seeds"]) for row in json.loads(results[0])} == {(1,), (2,)}
    for path in local.glob("stages/*.safetensors"):
        assert path.read_bytes() == (remote / "stages" / path.name).read_bytes()
