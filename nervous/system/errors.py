"""Reporting a bug without repeating what the person wrote."""

import logging
import traceback

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

logger = logging.getLogger("nervous")


def describe(error: BaseException) -> str:
    """The type and the call stack. An exception's message may quote content or a secret, so it is left out."""
    return f"{''.join(traceback.format_tb(error.__traceback__))}{type(error).__qualname__}"


def internal_fault(doing: str, description: str) -> Refusal:
    logger.error("A fault in %s:\n%s", doing, description)
    return Refusal(
        Code.INTERNAL,
        msg("nervous met a fault of its own in {doing}.", doing=doing),
        msg("Please report it, with the daemon's log."),
    )


def as_refusal(error: BaseException, doing: str) -> Refusal:
    return error if isinstance(error, Refusal) else internal_fault(doing, describe(error))
