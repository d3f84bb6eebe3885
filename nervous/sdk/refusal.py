"""How a plugin refuses a request: `Refusal`, with one of the daemon's codes or one that the plugin declares."""

from nervous.kernel.codes import Code, RefusalCode
from nervous.kernel.refusal import Refusal

__all__ = ["Code", "Refusal", "RefusalCode"]
