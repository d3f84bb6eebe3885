"""Programs for maintainers: they write the files that are made from the code."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
