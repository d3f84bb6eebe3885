"""LG-9: an audit finds damage.

The contracts don't say how a ledger is stored, so damage is done by replacing known bytes wherever a file has them.
"""

import shutil
from dataclasses import replace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from conformance import chain, contracts
from conformance.chain import Event
from conformance.concurrency import race
from conformance.daemon import Daemon
from conformance.expect import Json, fields
from conformance.registry import check
from conformance.steps import add_task
from conformance.world import World, unique_word

Replacements = dict[bytes, bytes]


@check("LG-9")
def foreign_checkpoints_are_refused(world: World) -> None:
    own = world.owner.call("ledger.checkpoint")
    add_task(world)
    fields("an audit with an earlier checkpoint", world.owner.call("ledger.audit", checkpoint=own), ok=True)
    other_key = own | {"signature": Ed25519PrivateKey.generate().sign(chain.statement(own)).hex()}
    for foreign in (other_key, contracts.document("vectors/ledger.json")["checkpoint"]):
        world.owner.refused("foreign_checkpoint", "ledger.audit", checkpoint=foreign)


@check("LG-9")
def damage_is_detected(world: World) -> None:
    title = unique_word()
    # Of three alike, two neighbours have headers of one length even where `seq` gains a digit.
    for _ in range(3):
        add_task(world, title=title)
    alike = world.events("task.added")
    first, second = alike[:2] if len(alike[0].line) == len(alike[1].line) else alike[1:]
    add_task(world)

    world.daemon.shut_down()
    early = copy_of(world.daemon, "truncation")
    copies = {name: copy_of(world.daemon, name) for name in damages(first, second, title)}
    for name, replacements in damages(first, second, title).items():
        if not overwrite(copies[name], replacements):
            world.unseen.append(f"{name}, as the files don't hold these bytes in the clear")
            del copies[name]

    def audit_copy(name: str) -> None:
        if name in copies:
            expect_broken(world, copies[name], name)
        else:
            world.installation.start_again()
            add_task(world)
            expect_broken(world, early, name, checkpoint=world.owner.call("ledger.checkpoint"))

    race([*copies, "truncation"], audit_copy)
    fields("the audit of the undamaged ledger", world.owner.call("ledger.audit"), ok=True)


def damages(first: Event, second: Event, title: str) -> dict[str, Replacements]:
    """Ways to damage a ledger. Each keeps the length, so that the file around the damage stays valid."""
    line, next_line = first.line.encode(), second.line.encode()
    return {
        "an edit": {line: line.replace(b'"at":%d' % first["at"], b'"at":%d' % (first["at"] - 1))},
        "a reordering": {line: next_line, next_line: line},
        "changed content": {title.encode(): unique_word().encode()},
    }


def copy_of(daemon: Daemon, name: str) -> Daemon:
    home = daemon.home.with_name(f"{name.replace(' ', '-')}-{unique_word()}")
    shutil.copytree(daemon.home, home)
    return Daemon(daemon.launch, home)


def overwrite(daemon: Daemon, replacements: Replacements) -> bool:
    """Says whether all the bytes to be replaced were found."""
    found: set[bytes] = set()
    for path, stored in daemon.files().items():
        damaged = bytearray(stored)
        for old, new in replacements.items():
            start = stored.find(old)
            while start >= 0:
                found.add(old)
                damaged[start : start + len(old)] = new
                start = stored.find(old, start + len(old))
        if damaged != stored:
            path.write_bytes(damaged)
    return found == set(replacements)


def expect_broken(world: World, daemon: Daemon, damage: str, **request: Json) -> None:
    try:
        daemon.start()
        answer = replace(world.terminal, daemon=daemon).attempt("ledger.audit", **request)
        replace(answer, request=f"the audit after {damage}").refused("ledger_broken")
    finally:
        daemon.kill()
