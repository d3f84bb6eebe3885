"""Reads a task from one line, such as “pay rent every month on the 1st !high”. docs/dates.md lists what can be typed.

Each step takes its words out of the line, and what is left is the title. A wrong date is worse than none, so words
that may belong to the title stay there.
"""

from nervous.app.features.tasks.quick_add.reading import QuickTask, read_line

__all__ = ["QuickTask", "read_line"]
