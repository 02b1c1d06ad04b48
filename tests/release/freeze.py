"""Freeze a release: `PYTHONPATH=CHECKOUT python tests/release/freeze.py CHECKOUT COMMIT`.

It writes COMMIT.json, the release's names, signatures and flags, and COMMIT.tar.xz, a tiny file of
every stored kind with the scores that it gave. All of it comes from the release's own code.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch
from protox_lib.encoders.resnet import ResNetEncoder
from sklearn.tree import DecisionTreeClassifier
from stored import RUN, answers
from surface import describe, flags, imported, promised_names
from torch import nn

import protox_lib as px
from protox_lib.agents.pixel_expert import PixelExpert, save_expert
from protox_lib.baselines.gaifo.networks import Actor, Trunk, save_gaifo
from protox_lib.baselines.viper.tree import TreePolicy, feature_table
from protox_lib.demos.view import StateView
from protox_lib.encoders.conv import ConvEncoder
from protox_lib.probing.methods import save_encoder
from protox_lib.runtime.files import save_arrays
from protox_lib.studies.teachers.ppo import save_teacher

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))
from processes import protox, start, wait_for  # noqa: E402


def write_runs(folder):
    """A finished run, and the same run killed while it trains the paper's model."""
    protox(*RUN, "--out", folder / "finished")
    shutil.rmtree(folder / "finished/stages")
    (folder / "finished/report.html").write_text("")  # large, and never read back
    process = start(*RUN, "--out", folder / "half")
    wait_for(lambda: list(folder.glob(f"half/stages/protox-{'?' * 16}.checkpoint")), process)
    process.kill()
    process.communicate()


def write_other_kinds(folder):
    """The kinds that only the studies store. Random weights test a format as well as any."""
    torch.manual_seed(0)
    view, generator = StateView(size=16), np.random.default_rng(0)
    expert = PixelExpert(6, 2)
    nn.init.constant_(expert.layers[7].weight[:, 20:], 0.01)  # so that it compresses
    save_expert(folder / "expert.safetensors", expert)
    layers = nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 2)
    save_teacher(folder / "teacher.safetensors", nn.Sequential(*layers))
    trunk = Trunk(ResNetEncoder(view.state_shape, 1))
    actor = Actor(trunk, nn.Linear(trunk.features_dim, 3))
    save_gaifo(folder / "gaifo.safetensors", actor, view, [{"steps": 8}])
    save_encoder(folder / "conv-encoder.safetensors", ConvEncoder(view.state_shape, 1), [])
    states = generator.integers(256, size=(40, 4, 128), dtype=np.uint8)
    fitted = DecisionTreeClassifier(random_state=0).fit(
        feature_table("pong", states), np.arange(40) % 6
    )
    tree = TreePolicy.of("pong", fitted, 6)
    tree.save(folder / "tree.safetensors")
    lessons = {"states": states, "logits": generator.random((40, 6), np.float32)}
    save_arrays(folder / "lessons.safetensors", "lessons", lessons)
    save_arrays(folder / "viper.safetensors", "viper", tree.arrays() | lessons)


if __name__ == "__main__":
    checkout, commit = Path(sys.argv[1]).resolve(), sys.argv[2]
    assert Path(px.__file__).is_relative_to(checkout), "Put the checkout in PYTHONPATH."
    names = {name: describe(imported(name)) for name in promised_names(checkout)}
    lines = [f"{json.dumps(name)}: {json.dumps(found)}" for name, found in names.items()]
    text = '{"names": {\n' + ",\n".join(lines) + f'\n}},\n"flags": {json.dumps(flags())}}}\n'
    (HERE / f"{commit}.json").write_text(text)

    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["PROTOX_CACHE"], folder = f"{scratch}/cache", Path(scratch, "stored")
        write_runs(folder)
        write_other_kinds(folder)
        shutil.copy(
            min(Path(scratch).glob("cache/replays/*"), key=os.path.getsize),
            folder / "replay.safetensors",
        )
        protox("book", "written", "--student")
        shutil.copy("written/.protox-book.json", folder / "book-marker.json")
        (folder / "answers.json").write_text(json.dumps(answers(folder)))
        with tarfile.open(HERE / f"{commit}.tar.xz", "w:xz") as archive:
            archive.add(folder, ".")
