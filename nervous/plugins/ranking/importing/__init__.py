"""Keeps tasks in step with the lists that `lists/` parses. docs/importing.md is the manual.

An import compares the list with what the same list said last time, and passes on only the difference. So whatever was
done to a task in nervous stands until the list itself changes that very thing.

What the list said last time is kept in two places. A task's fields are in its `origin` (`origins.py`). Whether its row
was open, finished or absent is in the plugin's own events (`records.py`), because a finished task can't be amended and
a forgotten one has no origin. `tracking.py` joins the two.

`importer.py` runs the stages: `identity.py` decides which list a file is, `matching.py` pairs rows with tasks, and
`changes.py` turns each pair into commands. Up to there nothing is written, so a preview is the same code.
"""
