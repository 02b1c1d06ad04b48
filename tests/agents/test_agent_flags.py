"""The --agent-* flags."""

import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from protox_lib.commands.agent_options import with_agent_options
from protox_lib.importers.agents import AgentOptions
from protox_lib.runtime.errors import ProtoxError


def parse(line):
    app, received = typer.Typer(), []

    @app.command()
    @with_agent_options
    def run(game: str, seed: int = 0, *, agent_options: AgentOptions) -> None:
        received.extend([game, seed, agent_options])

    CliRunner().invoke(app, line.split(), catch_exceptions=False)
    return received


def test_without_flags_everything_is_left_to_the_agents_tool():
    assert parse("pong --seed 3") == ["pong", 3, AgentOptions()]


def test_every_flag_arrives():
    line = (
        "pong --agent-wrappers gymnasium --agent-crop 34,16,0,0 --agent-size 64 --agent-colour "
        "--agent-stack 2 --agent-padding zero --agent-no-max-pool --agent-scale "
        "--agent-no-fire-reset --trust-pickle"
    )
    expected = ("gymnasium", (34, 16, 0, 0), (64, 64), True, 2, "zero", False, True, False, True)
    assert parse(line)[2] == AgentOptions(*expected)
    assert parse("pong --agent-size 80x64")[2].size == (80, 64)


@pytest.mark.parametrize("flag, value", [("--agent-size", "big"), ("--agent-crop", "1,2")])
def test_a_bad_value_names_its_flag(flag, value):
    with pytest.raises(ProtoxError, match=flag):
        parse(f"pong {flag} {value}")


def test_the_flags_do_not_import_the_heavy_libraries():
    code = "import sys, protox_lib.commands.agent_options; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
