"""Reads an assistant's tool call for what the gate must know. Nothing here touches the ledger or runs the call.

`call.py` finds a call's commands and files. `classify.py` says whether it sends, spends, deletes or shares, by the
default rules in `rules.toml`. `patterns.py` matches the owner's own patterns, and `guard.py` notices a call that
would weaken the gate itself. The time taken is linear in the call's size.
"""
