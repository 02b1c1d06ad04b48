"""A chapter as a student gets it."""

import copy
from typing import Any, TypeVar

Notebook = TypeVar("Notebook", bound=dict[str, Any])

# The cells that check the text's claims are hidden on the page, and some depend on a solution.
WITHHELD = {"solution", "remove-cell"}


def student_notebook(notebook: Notebook) -> Notebook:
    """A copy of a chapter without solutions, hidden checks or outputs.

    Hints stay, and so does the feedback on each option of a concept question. An investigation
    gets an empty cell to work in. ``notebook`` is as ``json.load`` or ``nbformat.read`` gives it.
    """
    student, cells = copy.deepcopy(notebook), []
    node = type(notebook)  # nbformat needs its own kind of dict throughout
    for cell in student["cells"]:
        tags = set(cell["metadata"].get("tags", []))
        if tags & WITHHELD:
            continue
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        cells.append(cell)
        if "investigation" in tags:
            work = node(cell_type="code", id=f"work-{len(cells)}", metadata=node())
            work.update(source="# Your experiment", outputs=[], execution_count=None)
            cells.append(work)
    student["cells"] = cells
    student["metadata"].pop("widgets", None)  # the saved state of outputs
    return student
