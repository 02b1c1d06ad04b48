"""What a release's stored files say, when whichever protox_lib is imported opens them."""

from dataclasses import astuple

import numpy as np
import torch

import protox_lib as px
from protox_lib.agents.pixel_expert import load_expert
from protox_lib.baselines.cloning import load_resnet_bc
from protox_lib.baselines.gaifo.networks import load_gaifo
from protox_lib.baselines.viper.tree import TreePolicy
from protox_lib.probing.methods import load_encoder
from protox_lib.runtime.files import load_arrays
from protox_lib.studies.teachers.ppo import load_teacher

SETTINGS = """record.steps=600 record.max_episode_steps=100 record.lanes=2 pretrain.width=1
pretrain.epochs=1 protox.prototypes_per_action=2 protox.epochs=12 protox.last_layer_epochs=2
cloning.epochs=2 linear.epochs=2 compact.epochs=1 compact.prototypes_per_action=2 play.episodes=2
play.max_steps=60"""
RUN = ["run", "pong", "--device", "cpu", *(f"--set={each}" for each in SETTINGS.split())]


@torch.no_grad()
def answers(folder):
    """Numbers from each file, by name."""

    def noise(*shape):
        return (np.arange(np.prod(shape)) ** 2 % 251).astype(np.uint8).reshape(shape)

    run, test = folder / "finished", px.load_demos(folder / "finished", split="test")
    states, small = test.states[::20], noise(3, 4, 16, 16)
    found = {
        "recording": np.r_[test.actions, states.sum(axis=(1, 2, 3))],
        "results": [v for row in px.load_results(run) for v in astuple(row)[7:11] if v is not None],
        "resnet-bc": load_resnet_bc(run / "resnet-bc.safetensors").scores(states),
        "expert": load_expert(folder / "expert.safetensors").scores(noise(3, 4, 80, 80)),
        "teacher": load_teacher(folder / "teacher.safetensors")(torch.eye(3)),
        "gaifo": load_gaifo(folder / "gaifo.safetensors")[0].scores(small),
        "conv-encoder": load_encoder(folder / "conv-encoder.safetensors")[0](torch.tensor(small)),
        "tree": TreePolicy.load(folder / "tree.safetensors").scores(noise(9, 4, 128)),
    }
    for method in "protox", "protox-compact":
        explainer = px.load_explainer(run, method=method)
        found[method] = explainer.scores(states)
        found[f"{method} pictures"] = np.sum(explainer.prototype_motion(1), axis=(1, 2))
    for kind in "lessons", "viper", "replay":
        arrays = load_arrays(folder / f"{kind}.safetensors", kind)[0]
        found[kind] = [np.nansum(arrays[name], dtype=float) for name in sorted(arrays)]
    return {
        name: np.asarray(values).astype(float).ravel().tolist() for name, values in found.items()
    }
