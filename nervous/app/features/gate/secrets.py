"""Operations that store, list and erase the vault's named secrets."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from nervous.app.core import forgetting, redaction
from nervous.app.core.household import Caller
from nervous.app.core.models import Name, Url
from nervous.app.core.operation_kinds import Procedure, Query, QueryContext
from nervous.app.core.secret_check import STORED
from nervous.app.features.effects import named_secrets
from nervous.app.features.effects.named_secrets import SECRET_STORED
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft, as_content
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.secrets import SHORTEST_SECRET
from nervous.sdk.operations import DAILY_VIEW, OWNER, Done, Nothing, Request, WhileStopped
from nervous.store.snapshot import Snapshot
from nervous.store.transaction import Transaction, new_id


class SecretName(Request):
    name: Name


class SetSecret(Request):
    name: Annotated[Name, STORED]
    value: str = Field(min_length=SHORTEST_SECRET, max_length=20_000, repr=False)
    only_for: Url | None = Field(
        None,
        description="If given, the secret is sent only to addresses under this one, and a grant is enough to use it.",
    )


@dataclass(frozen=True)
class SecretView:
    id: str
    name: str


@dataclass(frozen=True)
class SecretStored(Done):
    """The secret was removed from the memories in `redacted`. Those in `still_in` hold it until they are forgotten."""

    redacted: list[str]
    still_in: list[str]


@Procedure.declare("secret.set", OWNER)
def set_secret(caller: Caller, request: SetSecret) -> SecretStored:
    """Put a secret into the vault under a name, replacing one of that name. No operation gives it back."""
    with caller.person.ledger.snapshot() as snapshot:
        id = _ids_by_name(snapshot).get(request.name) or new_id("sec")
    sealed = caller.person.runtime.seal(id, request.value)
    content = as_content({"name": request.name, "only_for": request.only_for})

    def record(transaction: Transaction) -> None:
        transaction.append([Draft(SECRET_STORED, id, {}, content)])
        transaction.keep_secret(id, sealed)

    caller.person.ledger.write("secret.set", caller.actor, record)
    redacted = redaction.redact(caller.person.runtime, [request.value])
    return SecretStored(id, redacted.memories, [each for each in redacted.others if each != id])


@Query.declare("secret.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_secrets(view: QueryContext, request: Nothing) -> list[SecretView]:
    """The names of the secrets that were set by name."""
    return [SecretView(id, name) for name, id in _ids_by_name(view.store).items()]


@Procedure.declare("secret.remove", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def remove_secret(caller: Caller, request: SecretName) -> Done:
    """Erase a secret."""
    with caller.person.ledger.snapshot() as snapshot:
        id = _ids_by_name(snapshot).get(request.name)
    if id is None:
        raise Refusal(Code.NOT_FOUND, msg("No secret has that name."), msg("See `nervous secret list`."))
    forgetting.forget(caller.person.runtime, "secret.remove", caller.actor, [id])
    return Done(id)


def _ids_by_name(snapshot: Snapshot) -> dict[str, str]:
    return {name: secret.id for name, secret in named_secrets.by_name(snapshot).items()}
