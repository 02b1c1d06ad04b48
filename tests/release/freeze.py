"""Freeze a release's stored files: `PYTHONPATH=CHECKOUT python tests/release/freeze.py COMMIT`.

It writes COMMIT.tar.xz: tiny runs made by the release's own code, and the numbers that they gave.
When a release adds a kind of file, write one here, and read it in `stored.py`.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import gymnasium as gym
from stored import runs

import protox_lib as px
from protox_lib.games import Catch

SETTINGS = """record.steps=450 record.max_episode_steps=90 record.lanes=2 extra.steps=100
extra.max_episode_steps=90 extra.lanes=2 small.width=1 small.epochs=1 precedents.bank=150
precedents.components=2 play.episodes=2 play.max_steps=60 question.steps=60 question.episodes=1
question.games=1 question.game_steps=60 question.moments=2 question.mapped=1
precedents.agreeing=false"""
SMALL = dict(each.split("=") for each in SETTINGS.split())


class CatchEnv(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 255, (3,), "uint8"), gym.spaces.Discrete(3)
    render_mode = "rgb_array"

    def reset(self, *, seed=None, options=None):
        self.game = Catch()
        self.game.reset(seed)
        return self.game.ram(), {}

    def step(self, action):
        reward, over = self.game.step(action)
        return self.game.ram(), reward, over, False, {}

    def render(self):
        return self.game.frame()


def catcher(seen):
    return 0 if seen[0] == seen[1] else 1 if seen[0] > seen[1] else 2


def protox(*arguments):
    sizes = [f"--set={each}" for each in SETTINGS.split()]
    subprocess.run([sys.executable, "-m", "protox_lib.cli", *arguments, *sizes], check=True)


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"{sys.argv[1]}.tar.xz")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        options = "--methods=precedents", "--size=24", "--set=precedents.pictures=false"
        protox("run", "pong", "--out=emulated", *options)
        protox("question", "pong", "--out=questions")
        px.explain_agent(CatchEnv(), catcher, "gym", size=16, methods="precedents", settings=SMALL)
        for large in [*Path().glob("*/stages"), *Path().glob("*/figures")]:
            shutil.rmtree(large)
        for report in Path().glob("*/report.html"):  # never read back
            report.write_text("")
        Path("runs.json").write_text(json.dumps(runs(Path())))
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(".")
