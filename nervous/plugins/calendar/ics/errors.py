"""How the parser reports an event that it can't read: a `ValueError` whose argument is a message."""


def reason_of(error: Exception) -> str:
    """The error's text. `str(error)` would turn a message into plain English, which is never translated."""
    return error.args[0] if error.args and isinstance(error.args[0], str) else str(error)
