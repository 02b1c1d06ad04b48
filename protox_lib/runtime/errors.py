"""The one exception that is meant for users."""

import traceback


class ProtoxError(Exception):
    """A fault that the user can mend. The message names the cause and the remedy."""


def describe(error: Exception) -> str:
    """The error and the line of the user's code that led to it."""
    calls = traceback.extract_tb(error.__traceback__)[1:]
    theirs = [call for call in calls if "importlib" not in call.filename]
    where = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"
