"""What the runs that `freeze.py` writes say, when whichever protox_lib is imported opens them."""

from dataclasses import astuple

import numpy as np

import protox_lib as px
from protox_lib.baselines import load_resnet_bc


def figures(run):
    return [v for row in px.load_results(run) for v in astuple(row)[7:11] if v is not None]


def plain(found):
    return {name: np.asarray(each).astype(float).ravel().tolist() for name, each in found.items()}


def runs(folder):
    """Numbers from each file, by name."""
    found = {"questions": figures(folder / "questions")}
    for name in "emulated", "gym":
        run, test = folder / name, px.load_demos(folder / name, split="test")
        states, explainer = test.states[::7], px.load_explainer(run, method="precedents")
        found |= {
            f"{name} recording": np.r_[test.actions, states.sum(axis=(1, 2, 3))],
            f"{name} results": figures(run),
            f"{name} black box": load_resnet_bc(run / "small-bc.safetensors").scores(states),
            f"{name} votes": explainer.scores(states),
            f"{name} voters": explainer.prototype_sources[explainer.explain(states[5]).voters],
            f"{name} pictures": np.sum(explainer.prototype_motion(20), axis=(1, 2)),
        }
    found["outcomes"] = np.r_[test.agent_input(9), test.rewards, test.lives, test.picture(9).sum()]
    return plain(found)
