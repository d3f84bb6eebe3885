"""Who may call an operation. The API, the pages and the command line all go through `authorize`.

See contracts/identity.md.
"""

from enum import Enum
from typing import NamedTuple

from nervous.kernel.events import Context
from nervous.kernel.grants import check_granted
from nervous.kernel.identity import check_owner, known_principal, live_principal
from nervous.kernel.state import State
from nervous.kernel.stop import check_running

# What an operation may need, besides a grant for an action. With ANYONE, the kernel's decision itself
# checks whatever depends on the request, such as a grant for a task's queue.
OWNER = "owner"
ANYONE = "anyone"


class WhileStopped(Enum):
    """To whom an operation stays open after Stop."""

    NOBODY = "nobody"
    OWNER_AND_TERMINAL = "owner and terminal"
    # For a plugin to show a person what is stored.
    PEOPLE_AND_PLUGINS = "owner, terminal and plugins"
    ANYONE = "anyone"


_KINDS_ALLOWED_WHILE_STOPPED = {
    WhileStopped.NOBODY: (),
    WhileStopped.OWNER_AND_TERMINAL: ("owner", "terminal"),
    WhileStopped.PEOPLE_AND_PLUGINS: ("owner", "terminal", "plugin"),
}


class Authority(NamedTuple):
    needs: str
    while_stopped: WhileStopped = WhileStopped.NOBODY


def authorize(state: State, context: Context, authority: Authority, operation: str) -> None:
    """Refuses a caller who may not run the operation. Its name is the resource that a grant must cover."""
    principal = known_principal(state, context.actor)
    if authority.while_stopped is not WhileStopped.ANYONE:
        if principal.kind not in _KINDS_ALLOWED_WHILE_STOPPED[authority.while_stopped]:
            check_running(state, context)
        live_principal(state, context.actor)
    if authority.needs == OWNER:
        check_owner(state, context.actor)
    elif authority.needs != ANYONE:
        check_granted(state, context, authority.needs, operation)
