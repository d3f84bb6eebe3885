"""A read-only brief of a day's events, conflicts and things to prepare.

`plugin.py` lists the operations, pages and jobs. `sync.py` downloads each calendar into the cache, `ics/` parses it,
`brief/` turns its events into a brief, and `briefs.py` adds each calendar's health. docs/calendar.md has a table of the
modules.
"""
