"""Mark a problem set. Otter-Grader runs and scores each notebook, and we gather the scores."""

import io
import json
import re
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path

import nbformat
import psutil

from protox_lib.exercises.sandbox import bubblewrap, run_python
from protox_lib.runtime.errors import ProtoxError

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
OTTER = """import json, otter.api
results = otter.api.grade_submission("submission.ipynb", "autograder.zip", quiet=True)
print("\\n", json.dumps({name: results.get_score(name) for name in results.test_files}))"""


def rubric(problem_set: Path) -> dict[str, int]:
    """The points for each question, from the table at the end of a problem set."""
    text = "".join(json.loads(problem_set.read_bytes())["cells"][-1]["source"])
    return {name: int(points) for name, points in re.findall(r"\| (\d[a-z]?) \| (\d+) \|", text)}


def working_sandbox(private: Sequence[Path]) -> list[str]:
    """A sandbox that hides these folders, and in which Python has been seen to work."""
    if not (bwrap := shutil.which("bwrap")):
        raise ProtoxError("bubblewrap is not installed.")
    sandbox = bubblewrap(bwrap, private)
    works, said = run_python("import ipykernel, numpy, otter", {}, sandbox, seconds=3600)
    if not works:
        raise ProtoxError(f"Python does not start in bubblewrap here ({said}).")
    return sandbox


def mark(
    submission: Path, problem_set: Path, sandbox: Sequence[str], seconds: float
) -> dict[str, float | str]:
    """A notebook's points by question, and their sum. If it has none, a note that says why."""
    if submission.is_symlink() or not submission.is_file():  # it could lead to another's work
        return {"note": "Not marked: it is a link or a folder, not a file."}
    try:
        notebook = nbformat.read(submission, as_version=4)
        notebook.metadata.kernelspec = KERNEL  # the student's own may not exist here
        files = {"submission.ipynb": nbformat.writes(notebook).encode()}
    except Exception:  # nbformat has no one error for a damaged file
        return {"note": "Not marked: the file cannot be read as a notebook."}
    tests = sorted((problem_set.parent / "hidden" / problem_set.stem).glob("*.py"))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for test in tests:
            archive.write(test, f"tests/{test.name}")
    files["autograder.zip"] = packed.getvalue()
    try:
        ended, said = run_python(OTTER, files, sandbox, seconds)
    except psutil.TimeoutExpired:
        return {"note": f"Not marked: it was still running after {seconds:g} seconds."}
    if not ended:
        return {"note": f"Not marked: Python stopped before the tests ended. {said}"}
    most = rubric(problem_set)
    try:  # the student's code could have written this line
        points = {test.stem: json.loads(said)[test.stem] for test in tests}
        if all(0 <= score <= most[question] for question, score in points.items()):
            return points | {"code": sum(points.values())}
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    return {"note": "Not marked: the notebook upset the tests, which gave no possible score."}
