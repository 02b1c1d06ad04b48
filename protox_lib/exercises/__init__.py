"""Checks that tell a student what is wrong with an answer, and notebooks without the solutions.

The solutions are in the chapters and nowhere else. A check holds only small worked examples.
"""

from protox_lib.exercises.notebooks import student_notebook

__all__ = ["student_notebook"]
