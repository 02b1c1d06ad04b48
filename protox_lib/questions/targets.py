"""Where the pipeline finds the check of a user's regions."""

from protox_lib.questions.parts import checked_regions as checked_regions
