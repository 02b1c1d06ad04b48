"""The contributing page's new head and new encoder, added to a copy of the library as it says."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from processes import tiny

import protox_lib

LIBRARY = Path(protox_lib.__file__).parent
PAGE = (LIBRARY.parent / "book/reference/contributing.md").read_text(encoding="utf-8")
USE = """
import numpy as np, torch, protox_lib as px
from protox_lib.explain import importance_map, importance_map_literal, most_similar, randomised

explainer, test = px.load_explainer("run", method="cauchy"), px.load_demos("run", "test")
assert type(explainer.model.encoder).__name__ == "PooledEncoder"
assert type(px.load_explainer("run").model.head).__name__ == "CauchyHead"
state, scale = test.states[40], float(explainer.model.head.scale)

def by_hand(other):
    z = explainer.model.embed(torch.tensor(np.stack([state, other]))).detach()
    return 1 / (1 + (scale * float(torch.dist(*z))) ** 2)

found = explainer.similarities(state[None])[0, 1]
np.testing.assert_allclose(found, by_hand(explainer.prototype_states[1]), rtol=1e-3)
steps, similarities = most_similar(explainer, state, test, count=20)
np.testing.assert_allclose(similarities[-1], by_hand(test.states[steps[-1]]), rtol=1e-3)

models = explainer, randomised(explainer, seed=0)
trained, untaught = (importance_map(model, state, 1, stride=14) for model in models)
literal = importance_map_literal(explainer, state, 1, stride=14)
np.testing.assert_allclose(trained, literal, atol=1e-3 * literal.max())
assert literal.max() > 0 and np.abs(trained - untaught).max() > 0.05 * literal.max()
"""


def follow(heading, folder):
    """Write the section's module, and put its line at the top of the table that it names."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    module, table = re.findall(r"`(protox_lib/[\w/]+\.py)`", section)
    code, line = re.findall(r"```\w+\n(.+?)\n```", section, re.DOTALL)
    opening = "]] = {\n"
    (folder / module).write_text(code)
    text = (folder / table).read_text()
    assert text.count(opening) == 1 and "\n" not in line
    imported = f"from {module[:-3].replace('/', '.')} import {line.split()[1][:-1]}\n"
    (folder / table).write_text(imported + text.replace(opening, f"{opening}{line}\n"))


def test_a_new_head_on_a_new_encoder_runs_to_a_report(tmp_path):
    shutil.copytree(LIBRARY, tmp_path / "protox_lib", ignore=shutil.ignore_patterns("pretrained"))
    (tmp_path / "protox_lib/pretrained").symlink_to(LIBRARY / "pretrained")
    follow("Add a head", tmp_path)
    follow("Add an encoder", tmp_path)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path), "COLUMNS": "80"}
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run = "-m", "protox_lib.cli", "run"
    python(*run, "pong", "--out=run", "--methods=cauchy", *tiny(pretrain__encoder="pooled"))
    assert "cauchy" in (tmp_path / "run/report.html").read_text()
    python("-c", USE)
