"""The checks in their order, joined with what a running daemon says of itself."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from nervous.daemon.doctor import machine, storage
from nervous.daemon.doctor.findings import Finding, fault, guarded
from nervous.daemon.doctor.read_only import is_locked, look_into
from nervous.daemon.logs import log_path
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.store.home import Home, not_set_up
from nervous.store.registry import Registry
from nervous.system.vault import Vault

Status = dict[str, Any]
# Asks the daemon at an address for its status.
Ask = Callable[[str], Status]


def examine(home: Home, ask: Ask, now: int) -> list[Finding]:
    status: Status = {}
    found = list(guarded("daemon", _daemon(home, ask, status)))
    found += guarded("setup", _people(home, status, now))
    found += guarded("config", machine.config(home))
    found += guarded("home", _folder(home))
    # What only the daemon knows. The rest was just seen in the files.
    seen = {each.code for each in found}
    found += [each for each in _faults_in(status) if each.code not in seen]
    return [*found, *machine.services(home), *guarded("gate", machine.assistants(home)), *machine.limits(home)]


def examine_from_afar(url: str, ask: Ask) -> list[Finding]:
    def checks() -> Iterator[Finding]:
        status = ask(url)
        yield Finding("daemon", "ok", f"It answers at {url}")
        yield from _faults_in(status)
        if status["stopped"]:
            yield storage.stopped()
        yield from (storage.unconfirmed(each["id"], each["name"]) for each in status["unconfirmed_stops"])
        yield from (machine.not_gated(each["name"], each["why"]) for each in status["not_gated"])

    remedy = "Run `nervous doctor` under the daemon's account, without NERVOUS_URL."
    return [*guarded("daemon", checks()), Finding("home", "note", "Its files were not checked.", remedy)]


def _faults_in(status: Status) -> list[Finding]:
    return [fault("daemon", Refusal(each["code"], each["cause"], each["remedy"])) for each in status.get("faults", ())]


def _daemon(home: Home, ask: Ask, status: Status) -> Iterator[Finding]:
    # A dead daemon's address is never called: anything could be listening there, and would get the token.
    address = home.address() if is_locked(home) else None
    if address is None:
        remedy = "Run `nervous serve`, which says why if it can't start, or `nervous service install`."
        raise Refusal(Code.DAEMON_DOWN, "It is not running, so nothing happens by itself.", remedy)
    try:
        status.update(ask(address.url))
    except Refusal as refusal:
        if refusal.code == "unreachable":
            remedy = f"End process {address.pid}, and start it again. Its log is {log_path(home)}"
            raise Refusal(refusal.code, refusal.cause, remedy) from None
        if refusal.code == Code.UNAUTHENTICATED:
            remedy = f"Delete {home.terminal_token} and restart the daemon, which makes a new one."
            raise Refusal(refusal.code, "It runs, but doesn't accept the terminal's token.", remedy) from None
        if refusal.code != Code.NOT_SET_UP:
            raise
    yield Finding("daemon", "ok", f"It answers at {address.url} (process {address.pid}).")


def _people(home: Home, status: Status, now: int) -> Iterator[Finding]:
    if not home.registry.exists() and not any(home.people.glob("per_*")):
        raise not_set_up()
    if not home.registry.exists():
        cause = f"{home.registry} is lost, but people's folders are there."
        raise Refusal(Code.UNREADABLE, cause, "Start nervous again, and it finds them.")
    with closing(Registry(look_into(home.registry))) as registry:
        people = registry.people()
        if not people:
            missing = not_set_up()
            # The link itself is left out, since this output gets pasted into bug reports.
            waiting = "Open the one-time link that `nervous status` gives, or run `nervous init`."
            raise Refusal(missing.code, missing.cause, waiting if is_locked(home) else missing.remedy)
        yield from guarded("vault", storage.vault(Vault(registry, home.vault_key), status.get("vault")))
    for number, (id, name) in enumerate(people.items()):
        yield from guarded("ledger", storage.ledger(home.people / id, name, now, is_own=number == 0))


def _folder(home: Home) -> Iterator[Finding]:
    if home.path.is_dir():
        yield from guarded("permissions", machine.permissions(home))
        yield from guarded("disk", machine.disk(home))
    elif home.path.exists():
        raise Refusal(Code.HOME_UNUSABLE, f"{home.path} is not a folder.", "Set NERVOUS_HOME to a folder.")
