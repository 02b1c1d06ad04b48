"""Run a student's function on a small example, and name the mistake that explains its result."""

import copy
import functools
import inspect
import math
import textwrap
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

Answer = Callable[..., Any]
Named = dict[str, Any]  # arguments by their names, or wrong results by their diagnoses
ARRAYS = (np.ndarray, torch.Tensor)


class Mistake(Exception):
    """What is wrong with an answer, in words for the student."""


def check(examine: Callable[[Answer], None]) -> Callable[[Answer], bool]:
    """Turn a function that raises ``Mistake`` into a check that prints its verdict.

    A check returns whether the answer passed, and never stops a notebook.
    """

    @functools.wraps(examine)
    def verdict(answer: Answer) -> bool:
        try:
            if not callable(answer):
                raise Mistake("Give the check your function itself, with no brackets after it.")
            examine(answer)
        except NotImplementedError:
            print("Not written yet. Replace `raise NotImplementedError`, and run the cell again.")
        except Mistake as mistake:
            for line in f"Not yet. {mistake}".splitlines():
                print(line if line.startswith(" ") else textwrap.fill(line, 80))
        else:
            print("Correct.")
            return True
        return False

    return verdict


def attempt(answer: Answer, arguments: Named) -> Any:
    """Call ``answer`` with the arguments in order. It must return something and spoil no array."""
    given = {
        name: copy.deepcopy(value) if isinstance(value, ARRAYS) else value
        for name, value in arguments.items()
    }
    try:
        with np.errstate(all="ignore"):  # a nan gets a better message than NumPy's warning
            result = answer(*given.values())
    except (NotImplementedError, Mistake):
        raise
    except Exception as error:
        raise Mistake(f"{_accident(answer, error)}\n{_listed(arguments)}") from error
    if result is None or result is ...:
        raise Mistake("Your function returns nothing. End it with `return`.")
    for name, value in arguments.items():
        if isinstance(value, ARRAYS) and not matches(given[name], value):
            raise Mistake(
                f"Your function changes `{name}`, which belongs to its caller. A slice shares its "
                "memory with the whole array, so make a copy before you write to it."
            )
    return result


def expect(
    answer: Answer,
    arguments: Named,
    right: Any,
    mistakes: Named | None = None,
    about: str = "random values",
) -> Any:
    """Return what ``answer`` gives for one example, or raise ``Mistake`` if it is wrong.

    Args:
        arguments: By name, in the order of the function's parameters.
        right: The right result, a number or an array.
        mistakes: For each diagnosis, the result that an answer with that mistake gives.
            A random example, which comes after the worked ones have passed, has none.
        about: What the example tests, to follow "on an example with".
    """
    result = attempt(answer, arguments)
    if matches(result, right):
        return result
    found = as_numbers(result)
    if mistakes is None:
        diagnosis = "The first examples pass. Look for a size or a value that you take for granted."
    elif known := [diagnosis for diagnosis, wrong in mistakes.items() if matches(result, wrong)]:
        diagnosis = known[0]
    elif found is None:
        diagnosis = f"The result should be a number or one array, not this {type(result).__name__}."
    elif found.shape != np.shape(right):
        wanted = f"have shape {np.shape(right)}" if np.ndim(right) else "be a single number"
        diagnosis = f"The result should {wanted}, and yours has shape {found.shape}."
    elif not np.isfinite(found).all():
        diagnosis = "The result holds nan or inf. Look for a division by zero, or an empty mean."
    else:
        diagnosis = "The result has the right shape and other values. Work this example by hand."
    shown = _listed({**arguments, "the right result": np.asarray(right), "your result": result})
    raise Mistake(f"{diagnosis}\nOn an example with {about}:\n{shown}")


def trials(count: int = 40) -> Iterator[np.random.Generator]:
    """A generator for each random example. They are seeded, so a verdict never changes."""
    return map(np.random.default_rng, range(count))


def expect_nearest(
    answer: Answer, arguments: Named, places: Any, points: Any, allowed: Any
) -> None:
    """The answer must name one of ``points`` for each place, and no allowed one may be nearer.

    ``allowed`` says which points each place may choose, (places, points).
    """
    result = attempt(answer, arguments)
    picks, shown = as_numbers(result), {**arguments, "your result": result}
    if picks is None or picks.shape != (len(places),) or not set(picks) <= set(range(len(points))):
        raise Mistake(f"This random example needs {len(places)} positions.\n{_listed(shown)}")
    for row, pick in enumerate(picks.astype(int)):
        if not allowed[row][pick]:
            raise Mistake(f"Entry {row} of your result is not allowed there.\n{_listed(shown)}")
        for rival in np.flatnonzero(allowed[row]):
            if math.dist(places[row], points[rival]) < math.dist(places[row], points[pick]) - 1e-4:
                raise Mistake(
                    f"Entry {row} of your result is {pick}, but {rival} is allowed too, and is "
                    f"nearer by Euclidean distance over all the features.\n{_listed(shown)}"
                )


def away(centre: np.ndarray, distances: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A point at each of these distances from the centre, in a random direction."""
    directions = generator.normal(size=(len(distances), centre.shape[-1]))
    return centre + directions * (distances / np.linalg.norm(directions, axis=1))[:, None]


def tensors(**arrays: np.ndarray) -> dict[str, torch.Tensor]:
    """The arrays as PyTorch would hold them, with fractions in single precision."""
    return {name: torch.tensor(array.tolist()) for name, array in arrays.items()}


def matches(result: Any, wanted: Any) -> bool:
    """Whether both are numbers of the same shape and, to within rounding, the same values."""
    ours, theirs = as_numbers(result), as_numbers(wanted)
    if ours is None or theirs is None or ours.shape != theirs.shape:
        return False
    return np.allclose(ours, theirs, rtol=1e-4, atol=1e-5, equal_nan=True)


def as_numbers(value: Any) -> np.ndarray | None:
    """``value`` as an array of floats, or None if it cannot be one."""
    try:
        return np.asarray(value.detach().cpu() if torch.is_tensor(value) else value, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        return None


def _accident(answer: Answer, error: Exception) -> str:
    """The error, and the last line of the student's own that it passed through."""
    code = getattr(inspect.unwrap(answer), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.line for frame in frames if code and frame.filename == code.co_filename]
    where = f" at `{lines[-1]}`" if lines and lines[-1] else ""
    return f"Your function raised {type(error).__name__}{where}: {error}\nIt was given:"


def _listed(values: Named) -> str:
    lines = []
    for name, value in values.items():
        start = f"  {name} = "
        if isinstance(value, ARRAYS):
            array = np.asarray(value.detach().cpu() if torch.is_tensor(value) else value)
            text = np.array2string(array, precision=4, separator=", ", prefix=start, threshold=60)
            lines.append(start + text.replace("\n\n", "\n"))
        elif isinstance(value, int | float | list | tuple | np.generic):
            lines.append(f"{start}{value}")
    return "\n".join(lines)
