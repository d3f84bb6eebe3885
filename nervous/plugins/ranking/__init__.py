"""Ranks a person's tasks in two orders, explains each place, and runs an experiment to compare the orders.

`order/` holds the two orders as pure functions, `lists/` parses task lists, and `replay/` simulates the orders.
`ranker.py` feeds the kernel's tasks (`mirror.py`) and the plugin's own events (`journal.py`) into the orders, and gives
a `RankingState`. Every operation starts from that state. docs/ranking.md is the manual.
"""
