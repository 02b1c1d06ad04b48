"""The flags that say how an outside agent sees the game."""

import re
from typing import TYPE_CHECKING, Annotated, Any

import typer

from protox_lib.commands.flags import Command, with_flags
from protox_lib.runtime.errors import ProtoxError

if TYPE_CHECKING:
    from protox_lib.importers.agents import AgentOptions


def with_agent_options(command: Command) -> Command:
    """Give a typer command the agent's flags. It receives them as ``agent_options``."""
    return with_flags(command, _agent_options, "agent_options")


def _flag(help: str, *names: str, metavar: str | None = None) -> Any:
    panel = "What your agent sees (by default, what its tool usually shows it)"
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)


def _switch(name: str, help: str) -> Any:
    return _flag(help, f"--agent-{name}/--agent-no-{name}")


def pixels(text: str | None, flag: str, example: str) -> Any:
    """The whole numbers in a flag's text, or None."""
    if text is None:
        return None
    if not re.fullmatch(r"\d+( *[,x] *\d+)*", text):
        raise ProtoxError(f"{flag} cannot be {text!r}. Write it like this: {flag}={example}")
    return tuple(map(int, re.split("[,x]", text)))


def _agent_options(
    agent_wrappers: Annotated[
        str | None,
        _flag("sb3, cleanrl, cleanrl-gymnasium1, gymnasium, mario, ram or none.", metavar="NAME"),
    ] = None,
    agent_crop: Annotated[
        str | None, _flag("Pixels to cut from the top, bottom, left and right.", metavar="T,B,L,R")
    ] = None,
    agent_size: Annotated[
        str | None, _flag("Height and width; one number for a square.", metavar="H,W")
    ] = None,
    agent_colour: Annotated[bool | None, _switch("colour", "Keep RGB.")] = None,
    agent_stack: Annotated[int | None, _flag("Frames in one input.", metavar="N")] = None,
    agent_padding: Annotated[
        str | None, _flag("What fills the first stack: zero or repeat.", metavar="KIND")
    ] = None,
    agent_max_pool: Annotated[bool | None, _switch("max-pool", "Pool the last two frames.")] = None,
    agent_scale: Annotated[bool | None, _switch("scale", "Divide pixels by 255.")] = None,
    agent_fire_reset: Annotated[
        bool | None, _switch("fire-reset", "Press FIRE at the start and after each lost life.")
    ] = None,
    trust_pickle: Annotated[
        bool,
        _flag(
            "Open a zip's custom network or statistics: they can be any code.",
            "--trust-pickle",
        ),
    ] = False,
    agent_memory: Annotated[
        bool,
        _flag("module:name is called once an episode, and returns its function.", "--agent-memory"),
    ] = False,
) -> "AgentOptions":
    from protox_lib.importers.agents import AgentOptions

    size = pixels(agent_size, "--agent-size", "84,84")
    return AgentOptions(
        wrappers=agent_wrappers,
        crop=pixels(agent_crop, "--agent-crop", "34,16,0,0"),
        size=size * 2 if size and len(size) == 1 else size,
        colour=agent_colour,
        stack=agent_stack,
        padding=agent_padding,
        max_pool=agent_max_pool,
        scale=agent_scale,
        fire_reset=agent_fire_reset,
        trust_pickle=trust_pickle,
        memory=agent_memory,
    )
