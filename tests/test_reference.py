"""The reference pages say what the code does, and all of it."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer.main
import yaml
from test_layout import LAYERS
from toy import toy_demos

from protox_lib.cli import app
from protox_lib.encoders.kinds import new_encoder
from protox_lib.encoders.pretraining import OBJECTIVES
from protox_lib.pipeline.presets import get_preset

ROOT = Path(__file__).parents[1]
PAGES = {
    path.stem: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *(ROOT / "book").rglob("*.md"))
}
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FLAG = r"--[a-z][a-z-]*"
FLAGS = {
    name: {flag for p in command.params for flag in p.opts + p.secondary_opts if flag[0] == "-"}
    for name, command in typer.main.get_command(app).commands.items()
}


def first_column(page, heading):
    """What is in backticks in the first column of the tables under a heading."""
    section = PAGES[page].split(f"# {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.+?) \|", section, re.MULTILINE)
    return [word for cell in cells for word in re.findall("`(.+?)`", cell)]


def test_every_command_and_flag_is_described():
    assert {line.split()[1] for line in first_column("commands", "Commands")} == set(FLAGS)
    manual = "".join(PAGES[page] for page in ("commands", "agents", "formats", "questions"))
    described = set(re.findall(FLAG, manual))
    assert described - {"--help"} == set().union(*FLAGS.values())


@pytest.mark.parametrize("page", PAGES)
def test_every_example_uses_commands_flags_and_settings_that_exist(page):
    for command, rest in re.findall(r"(?:^|`|bin/)protox ([a-z]+)([^`&\n]*)", PAGES[page], re.M):
        assert set(re.findall(FLAG, rest)) <= FLAGS[command], f"protox {command}{rest}"
        for key, value in re.findall(r"--set ([a-z_.]+)=(\S+)", rest):
            get_preset("quick", {} if value in ("arrow", "pooled") else {key: value})  # the guide's


def test_every_variable_target_extra_objective_and_folder_is_listed():
    code = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("protox_lib/**/*.py"))
    code += "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("book/_ext/*.py"))
    variables = set(re.findall(r'"(PROTOX_[A-Z_]+)"', code))
    assert set(first_column("commands", "Environment variables")) == variables

    (targets,) = re.findall(r"\.PHONY: (.+)", (ROOT / "Makefile").read_text())
    listed = first_column("commands", "In a checkout")
    assert {line[5:] for line in listed if line.startswith("make ")} >= set(targets.split())

    assert set(first_column("install", "Extras")) == set(PROJECT["optional-dependencies"])
    assert [name for name in OBJECTIVES if f"`{name}`" not in PAGES["commands"]] == []
    folders = [name.removesuffix(".py") for name in first_column("api", "The library's layout")]
    assert [*folders, "__init__"] == LAYERS


def test_the_version_and_the_games_packages_are_the_present_ones():
    version = PROJECT["version"]
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version
    assert f"version = {{{version}}}" in PAGES["licences"] and f"-{version}-" in PAGES["install"]

    pins = (ROOT / "constraints.txt").read_text() + (ROOT / ".ci/run").read_text()
    named = re.findall(r"`([a-z-]+)` (\d[\d.]+\d)", PAGES["licences"])
    assert named and [pin for pin in named if "==".join(pin) not in pins.replace("_", "-")] == []


def test_the_guides_objective_asks_true_questions():
    code = re.findall(r"```python\n(.+?)\n```", PAGES["contributing"], re.DOTALL)[-1]
    names, demos = {}, toy_demos()
    exec(code, names)
    objective = names["ArrowOfTime"](new_encoder(demos, 2, seed=0), demos)
    (first, second), swapped = objective.sample(200, np.random.default_rng(0))
    assert (demos.episode_ids[first] == demos.episode_ids[second]).all()
    assert set(swapped) == {0, 1} and (swapped == (first > second)).all()
