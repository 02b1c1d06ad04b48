"""What a checkpoint does not record: how the screen reached the agent."""

from dataclasses import dataclass, replace

from protox_lib.importers.agents.screen import WRAPPERS, RamView, ScreenView
from protox_lib.runtime.errors import ProtoxError

MAX_SIZE, MAX_STACK = 512, 16


@dataclass(frozen=True)
class AgentOptions:
    """How an agent sees the game. None leaves a setting to the agent's file and its tool.

    Attributes:
        wrappers: Whose preprocessing to start from: a key of ``WRAPPERS``, or ``"ram"``.
        crop: Pixels cut from the screen's top, bottom, left and right.
        size: Height and width after resizing.
        colour: Keep RGB.
        stack: Frames in one input.
        padding: What fills an episode's first stack: ``"zero"`` or ``"repeat"``.
        max_pool: Take each pixel's maximum over the last two emulator frames.
        scale: Divide by 255.
        fire_reset: Press FIRE for the agent at the start, and after each lost life.
        trust_pickle: Run the code stored in a Stable-Baselines3 zip, if the network needs it, and
            open its ``vecnormalize.pkl``.
        memory: The function takes nothing, is called once an episode, and returns that episode's
            function.
    """

    wrappers: str | None = None
    crop: tuple[int, int, int, int] | None = None
    size: tuple[int, int] | None = None
    colour: bool | None = None
    stack: int | None = None
    padding: str | None = None
    max_pool: bool | None = None
    scale: bool | None = None
    fire_reset: bool | None = None
    trust_pickle: bool = False
    memory: bool = False

    def __post_init__(self) -> None:
        names = [*WRAPPERS, "ram"]
        if self.wrappers not in (None, *names):
            raise _refusal("wrappers", self.wrappers, f"one of {', '.join(names)}")
        if self.padding not in (None, "zero", "repeat"):
            raise _refusal("padding", self.padding, "zero or repeat")
        if self.crop is not None and not _are_counts(self.crop, 4, range(MAX_SIZE)):
            raise _refusal("crop", self.crop, "four numbers of pixels: top, bottom, left, right")
        if self.size is not None and not _are_counts(self.size, 2, range(1, MAX_SIZE + 1)):
            raise _refusal("size", self.size, f"a height and a width, each from 1 to {MAX_SIZE}")
        if self.stack is not None and self.stack not in range(1, MAX_STACK + 1):
            raise _refusal("stack", self.stack, f"a number of frames from 1 to {MAX_STACK}")
        if self.wrappers == "ram" and self._screen_settings():
            raise ProtoxError(
                f"An agent that reads RAM sees no screen, so {', '.join(self._screen_settings())} "
                "cannot apply. Leave that out, or choose other wrappers."
            )

    def _screen_settings(self) -> dict[str, object]:
        names = ("crop", "size", "colour", "stack", "padding", "max_pool")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def or_else(self, **usual: object) -> "AgentOptions":
        """These options, with ``usual`` values for those that are not set."""
        unset: dict = {name: value for name, value in usual.items() if getattr(self, name) is None}
        return replace(self, **unset)

    def view(self) -> ScreenView | RamView:
        """The chosen wrappers, changed by the other options."""
        if self.wrappers == "ram":
            return RamView()
        settings: dict = self._screen_settings()
        return replace(WRAPPERS[self.wrappers or "none"], **settings)


def _are_counts(values: object, length: int, allowed: range) -> bool:
    if not isinstance(values, tuple | list):
        return False
    return len(values) == length and all(value in allowed for value in values)


def _refusal(name: str, value: object, wanted: str) -> ProtoxError:
    return ProtoxError(f"The agent's {name} cannot be {value!r}. Give {wanted} (--agent-{name}).")
