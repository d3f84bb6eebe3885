"""Takes a secret out of the memories that held it before it was put into the vault."""

import json
import re
from typing import NamedTuple

from nervous.app.core.forgetting import finish_erasing
from nervous.app.core.runtime import PersonRuntime
from nervous.kernel import secrets
from nervous.kernel.events import Draft
from nervous.kernel.ledger import ContentForgotten, system
from nervous.kernel.memory import Memory, MemoryStored, RuleAdopted
from nervous.kernel.state import require
from nervous.store.transaction import Transaction

_SUBJECTS_HOLDING = "SELECT DISTINCT subject FROM content JOIN events USING (seq) WHERE instr(body, ?) ORDER BY seq"
# A user and password, a query, or a long path segment with a digit in it.
_KEY_IN_AN_ADDRESS = re.compile(r"@|\?.|/(?=[^/]{12})[^/\d]*+\d")


class Redacted(NamedTuple):
    memories: list[str]
    # Other things that hold it, such as tasks. Erasing those would end them, so that is left to the owner.
    others: list[str]


def redact(runtime: PersonRuntime, values: list[str]) -> Redacted:
    """Erases each memory that holds one of the values. An active one is replaced by a copy that says “[secret]”."""
    ledger = runtime.ledger
    values = list(filter(_is_a_credential, values))
    # Content is JSON, so each value is looked for with JSON's escapes.
    written = (json.dumps(secrets.search_text(value), ensure_ascii=False)[1:-1].encode() for value in values)
    with ledger.snapshot() as snapshot:
        found = [id for each in written for (id,) in snapshot.connection.execute(_SUBJECTS_HOLDING, (each,))]
        owner = system(snapshot.state).owner
    subjects = list(dict.fromkeys(found))
    candidates = [id for id in subjects if id.startswith("mem_")]
    memories = ledger.write("secret.set", owner, lambda t: _replace(t, candidates, values)) if candidates else []
    if memories:
        finish_erasing(runtime, memories)
    return Redacted(memories, [id for id in subjects if id not in candidates])


def _is_a_credential(value: str) -> bool:
    """The vault holds every connection's address. One with no key in it, such as a server's own, is ordinary text."""
    _, is_an_address, rest = value.partition("://")
    return not is_an_address or bool(_KEY_IN_AN_ADDRESS.search(rest))


def _replace(transaction: Transaction, candidates: list[str], values: list[str]) -> list[str]:
    erased = []
    corrections: dict[str, str] = {}  # the id of each erased memory's replacement
    for memory in sorted((require(transaction.state, Memory, id) for id in candidates), key=lambda each: each.seq):
        content = transaction.fields(memory.seq)
        redacted = {name: secrets.without_secrets(text, values) for name, text in content.items()}
        if redacted == content:  # the value was found only in the JSON around the text
            continue
        if memory.state == "active":
            id = corrections[memory.id] = transaction.context.new_id("mem")
            transaction.append(_correction(memory, id, redacted, corrections))
        erased.append(memory.id)
    transaction.append(map(ContentForgotten().to_draft, erased))
    return erased


def _correction(memory: Memory, id: str, content: dict[str, str], corrections: dict[str, str]) -> list[Draft]:
    stored = MemoryStored(
        scope=memory.scope,
        origin=memory.origin,
        parents=tuple(corrections.get(parent, parent) for parent in memory.parents),
        channel=memory.channel,
        supersedes=memory.id,
        is_rule=memory.rule is not None,
    ).to_draft(id, content)
    return [stored, RuleAdopted().to_draft(id)] if memory.is_in_force else [stored]
