"""The rules of contracts/ as pure functions: no I/O, no clock and no plugin names.

Each module holds one subject's records, events and decisions. A decision takes the `State` and a `Context` (who is
asking, and when), and returns drafts of events or raises a `Refusal`. It changes nothing. The store appends the drafts
to the ledger and folds each one into the state with its event's `apply`. Replaying a ledger runs the same fold.
"""
