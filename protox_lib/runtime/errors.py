"""The one exception that is meant for users."""

import traceback
from pathlib import Path

# What a user's code can raise. Its sys.exit(0) must not end a run as if all had gone well.
USER_ERRORS = (Exception, SystemExit)
PACKAGE = Path(__file__).parents[1]


class ProtoxError(Exception):
    """A fault that the user can mend. The message names the cause and the remedy."""


def describe(error: BaseException) -> str:
    """The error and the line of the user's code that led to it."""
    calls = traceback.extract_tb(error.__traceback__)
    calls_outside = [call for call in calls if not Path(call.filename).is_relative_to(PACKAGE)]
    theirs = [call for call in calls_outside if "importlib" not in call.filename]
    where = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
    if isinstance(error, SystemExit):
        return f"a call to sys.exit({error.code!r}){where}"
    return f"{type(error).__name__}: {error}{where}"
