"""ST-1 to ST-7: the state, and what no history may hold."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from conformance.bundles import export_with_state
from conformance.destination import empty_home
from conformance.expect import Json
from conformance.histories import LEDGER, NOW, OTHER, OWNER, WORKER, History, Step, step
from conformance.keys import public_hex, sign_verdict
from conformance.registry import check
from conformance.replayer import same_state, state_of
from conformance.steps import SEND_MAIL
from conformance.tour import take_tour
from conformance.world import World

TASK, MEMORY, CORRECTION = f"tsk_{1:020x}", f"mem_{1:020x}", f"mem_{2:020x}"
GRANT, PASSED_ON = f"gra_{1:020x}", f"gra_{2:020x}"
REQUEST, PERMIT = f"act_{1:020x}", f"pmt_{1:020x}"
CHANNEL, VERIFIER, SYSTEM = f"chn_{1:020x}", f"pri_{9:020x}", f"sys_{0:020x}"


def added(**changes: Json) -> Step:
    plain = {"queue": "main", "parent": None, "not_before": None, "max_reworks": 2, "checks": 0}
    return step("task.added", OWNER, TASK, **plain | changes, has_criteria=False, travels=True)


def claimed(actor: str = WORKER, fence: int = 1) -> Step:
    return step("task.claimed", actor, TASK, fence=fence, lease_ms=900_000)


def submitted(actor: str = WORKER, outcome: str = "completed") -> Step:
    return step("task.submitted", actor, TASK, outcome=outcome, evidence=1)


def passed(actor: str, **changes: Json) -> Step:
    return step("task.judged", actor, TASK, **{"verdict": "pass", "move": "pass", "level": "checked"} | changes)


def issued(actor: str = OWNER, grant: str = GRANT, **changes: Json) -> Step:
    return step("grant.issued", actor, grant, **{"principal": WORKER, "actions": ["mail.*"]} | changes)


def passed_on(actor: str = WORKER, **changes: Json) -> Step:
    return issued(actor, PASSED_ON, principal=OTHER, parent=GRANT, **changes)


def permitted(actor: str = WORKER, **changes: Json) -> Step:
    return step("gate.permitted", actor, PERMIT, **{**SEND_MAIL, "grant": GRANT} | changes)


def read(actor: str = WORKER, subject: str = CHANNEL, **changes: Json) -> Step:
    return step("gate.read", actor, subject, **{"action": "mail.read", "grant": GRANT, "outcome": "read"} | changes)


def stored(memory: str = MEMORY, **changes: Json) -> Step:
    return step("memory.stored", WORKER, memory, **{"scope": "shared", "origin": "inferred"} | changes)


def moved(actor: str, move: str) -> Step:
    return step("action.moved", actor, REQUEST, move=move)


UNBOUND: dict[str, Json] = {"amount": 0, "task": None, "fence": None, "is_effect": False}
ASKED = step("action.requested", WORKER, REQUEST, **SEND_MAIL, **UNBOUND, fingerprint="ab12", remind_ms=60_000)
RELEASED = step("task.released", WORKER, TASK, reason="aborted", lost_ms=0)
STOPPED = step("system.stopped", OWNER, LEDGER, via="request")
SUSPENDED = step("principal.suspended", OWNER, WORKER)
HELD = step("grant.held", OWNER, GRANT)
ENROLLED = step("principal.enrolled", OWNER, VERIFIER, kind="verifier", machine="elsewhere")


def each_breaks_at_its_last_step(world: World, histories: dict[str, list[Step]]) -> None:
    """Expects each history to be refused at its last event, which also shows that all before it were accepted."""
    refusals = {}
    for name, steps in histories.items():
        history = History(*steps)
        bundle = history.write(world.folder / f"{name}.zip")
        refusals[bundle] = {"code": "ledger_broken", "event": len(history.events)}
    with empty_home(world) as destination:
        destination.refuses(refusals)


@check("ST-1")
def the_state_is_the_replayers(world: World) -> None:
    take_tour(world)
    bundle, state = export_with_state(world.owner, world.folder)
    same_state("ledger.state, against the replayer's", state, state_of(bundle))


@check("ST-1")
def only_known_moves_of_what_exists(world: World) -> None:
    revoked = step("memory.revoked", OWNER, MEMORY)
    histories = {
        "field-of-another-type": [added(checks="1")],
        "field-left-out": [step("system.stopped", OWNER, LEDGER)],
        "no-such-task": [claimed()],
        "no-such-grant": [HELD],
        "no-such-parent-memory": [stored(parents=[CORRECTION])],
        "open-task-passed": [added(), passed(OTHER)],
        "revoked-twice": [stored(), revoked, revoked],
        "revoked-memory-corrected": [stored(), revoked, stored(CORRECTION, supersedes=MEMORY)],
        "used-unapproved": [ASKED, moved(WORKER, "use")],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-1")
def nothing_is_made_twice_or_moved_from_the_wrong_state(world: World) -> None:
    keyed = step("principal.keyed", VERIFIER, VERIFIER, public_key=public_hex(Ed25519PrivateKey.generate()))
    adopted, renewed = step("rule.adopted", OWNER, MEMORY), step("budget.renewed", SYSTEM, GRANT)
    revoked, revoked_grant = step("principal.revoked", OWNER, WORKER), step("grant.revoked", OWNER, GRANT)
    opened = step("channel.opened", OWNER, CHANNEL, probe=None, fresh_ms=None, fallback=None, critical=False)
    # It only mentions its tasks, so the first is accepted though they don't exist.
    dependency = step("dependency.added", OWNER, f"dep_{1:020x}", task=TASK, needs=f"tsk_{2:020x}", confirmed=True)
    made = {
        "principal": ENROLLED,
        "grant": issued(),
        "memory": stored(),
        "task": added(),
        "dependency": dependency,
        "action": ASKED,
        "channel": opened,
    }
    histories = {f"{name}-made-twice": [making, making] for name, making in made.items()} | {
        "keyed-by-another": [ENROLLED, keyed | {"actor": OWNER}],
        "keyed-twice": [ENROLLED, keyed, keyed],
        "no-rule-adopted": [stored(), adopted],
        "adopted-twice": [stored(is_rule=True), adopted, adopted],
        "revoked-principal-suspended": [revoked, SUSPENDED],
        "revoked-principal-reinstated": [revoked, step("principal.reinstated", OWNER, WORKER)],
        "revoked-grant-held": [issued(), revoked_grant, HELD],
        "revoked-grant-released": [issued(), revoked_grant, step("grant.released", OWNER, GRANT)],
        "unused-budget-renewed": [issued(max_count=1), renewed],
        "budget-renewed-twice": [issued(max_count=1, period_ms=1), permitted(), renewed, renewed],
        "stale-channel-staled": [opened, step("channel.staled", SYSTEM, CHANNEL)],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-2")
def nothing_is_done_while_stopped_or_by_the_inactive(world: World) -> None:
    actions = {
        "permit": [issued(), permitted()],
        "request": [ASKED],
        "claim": [added(), claimed()],
        "renewal": [added(), claimed(), step("task.renewed", WORKER, TASK)],
        "checkpoint": [added(), claimed(), step("task.checkpointed", WORKER, TASK)],
        "submission": [added(), claimed(), submitted()],
        "use": [ASKED, moved(OWNER, "approve"), moved(WORKER, "use")],
        "start": [ASKED, moved(OWNER, "approve"), moved(WORKER, "start")],
    }
    histories = {
        "approval-while-stopped": [ASKED, STOPPED, moved(OWNER, "approve")],
        "claim-by-the-revoked": [added(), step("principal.revoked", OWNER, WORKER), claimed()],
        "claim-by-a-stranger": [added(), claimed(VERIFIER)],
        "claim-by-the-system": [added(), claimed(SYSTEM)],
    }
    for condition, halt in (("stopped", STOPPED), ("suspended", SUSPENDED)):
        histories[f"read-while-{condition}"] = [issued(), halt, read(outcome="discarded"), read()]
        for name, (*before, action) in actions.items():
            histories[f"{name}-while-{condition}"] = [*before, halt, action]
    each_breaks_at_its_last_step(world, histories)


@check("ST-3")
def the_owners_decisions_are_nobody_elses(world: World) -> None:
    histories = {
        "resumes": [STOPPED, step("system.resumed", OTHER, LEDGER)],
        "adopts": [stored(is_rule=True), step("rule.adopted", OTHER, MEMORY)],
        "reinstates": [SUSPENDED, step("principal.reinstated", OTHER, WORKER)],
        "releases": [issued(), HELD, step("grant.released", OTHER, GRANT)],
        "reopens": [added(), claimed(), submitted(outcome="blocked"), step("task.reopened", OTHER, TASK)],
        "approves": [ASKED, moved(OTHER, "approve")],
        "issues": [issued(OTHER)],
        "speaks-as-the-owner": [stored(origin="owner_said")],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-3")
def a_grant_is_passed_on_only_by_its_holder_and_no_wider(world: World) -> None:
    histories = {
        "no-such-parent": [passed_on()],
        "anothers-parent": [issued(), passed_on(OTHER)],
        "held-parent": [issued(), HELD, passed_on()],
        "one-more-action": [issued(), passed_on(actions=["mail.send", "file.read"])],
        "wider-pattern": [issued(), passed_on(actions=["mail*"])],
        "more-resources": [issued(resources=["family"]), passed_on(resources=["family*"])],
        "private-resources": [issued(), passed_on(resources=["private.*"])],
        "ends-later": [issued(expires_at=NOW + 1), passed_on(expires_at=NOW + 2)],
        "never-ends": [issued(expires_at=NOW + 1), passed_on()],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-4")
def a_permit_stays_within_its_grant(world: World) -> None:
    histories = {
        "no-grant": [permitted(OWNER, grant=None), permitted(grant=None)],
        "anothers-grant": [issued(), permitted(), permitted(OTHER)],
        "held-grant": [issued(), HELD, permitted()],
        "revoked-grant": [issued(), step("grant.revoked", OWNER, GRANT), permitted()],
        "at-its-expiry": [issued(expires_at=NOW), permitted() | {"at": NOW - 1}, permitted()],
        "another-action": [issued(), permitted(action="mailbox.empty")],
        "another-resource": [issued(resources=["family"]), permitted(), permitted(resource="family.friends")],
        "private-resource": [issued(), permitted(resource="private.diary")],
        "private-action": [issued(actions=["*"]), permitted(action="private.read")],
        "too-often": [issued(max_count=1), permitted(), permitted()],
        "count-of-zero": [issued(max_count=0), permitted()],
        "amount-of-zero": [issued(max_amount=0), permitted(), permitted(amount=1)],
        "too-much": [issued(max_amount=5), permitted(amount=5), permitted(amount=1)],
        "beyond-the-parent": [issued(max_count=1), passed_on(), permitted(), permitted(OTHER, grant=PASSED_ON)],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-4")
def a_read_stays_within_its_grant(world: World) -> None:
    revoked = step("grant.revoked", OWNER, GRANT)
    histories = {
        "no-grant": [read(OWNER, grant=None), read(grant=None)],
        "failed-with-no-grant": [read(grant=None, outcome="failed", cause="offline")],
        "no-such-grant": [read()],
        "anothers-grant": [issued(), read(), read(OTHER)],
        "held-grant": [issued(), HELD, read()],
        "revoked-grant": [issued(), revoked, read(outcome="discarded", cause="no_grant"), read(outcome="unchanged")],
        "replaced-grant": [issued(), revoked, issued(grant=PASSED_ON), read(grant=PASSED_ON), read()],
        "at-its-expiry": [issued(expires_at=NOW), read() | {"at": NOW - 1}, read()],
        "another-action": [issued(), read(action="file.read")],
        "another-channel": [issued(resources=[CHANNEL]), read(), read(subject=f"chn_{2:020x}")],
        "another-action-for-a-task": [
            added(),
            issued(resources=[f"plc_{1:020x}"]),
            read(subject=TASK),
            read(subject=TASK, action="file.read"),
        ],
        "too-often": [issued(max_count=1), read(outcome="discarded", cause="stopped"), read(), read()],
        "beyond-the-parent": [issued(max_count=1), passed_on(), read(), read(OTHER, grant=PASSED_ON)],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-5")
def a_task_has_one_holder(world: World) -> None:
    histories = {
        "second-claim": [added(), claimed(), claimed(OTHER, fence=2)],
        "fence-repeated": [added(), claimed(), RELEASED, claimed(OTHER, fence=1)],
        "fence-skipped": [added(), claimed(fence=2)],
        "another-renews": [added(), claimed(), step("task.renewed", OTHER, TASK)],
        "another-leaves-a-checkpoint": [added(), claimed(), step("task.checkpointed", OTHER, TASK)],
        "former-holder-submits": [added(), claimed(), RELEASED, claimed(OTHER, fence=2), submitted()],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-6")
def a_pass_is_anothers_checked_and_signed(world: World) -> None:
    key = Ed25519PrivateKey.generate()
    handed_in = [added(), claimed(), submitted()]
    submission = len(History(*handed_in).events)
    keyed = [
        *handed_in,
        ENROLLED,
        step("principal.keyed", VERIFIER, VERIFIER, public_key=public_hex(key)),
    ]

    def signed(signer: Ed25519PrivateKey, number: int, actor: str = VERIFIER) -> Step:
        return passed(actor, level="independent", signature=sign_verdict(signer, LEDGER, TASK, number, "pass"))

    with_checks = [added(checks=1), claimed(), submitted()]
    histories = {
        "by-the-worker": [*handed_in, passed(WORKER)],
        "by-a-former-worker": [added(), claimed(), RELEASED, claimed(OTHER, 2), submitted(OTHER), passed(WORKER)],
        "confirmed-by-the-worker": [*keyed, signed(key, submission), passed(WORKER, move="confirm")],
        "restored-without-a-verdict": [*handed_in, passed(OTHER), step("task.restored", OWNER, TASK)],
        "checks-not-run": [*with_checks, passed(OTHER)],
        "checks-failed": [*with_checks, step("task.checks_ran", OTHER, TASK, passed=False), passed(OTHER)],
        "unsigned": [*keyed, passed(VERIFIER, level="independent")],
        "signed-with-another-key": [*keyed, signed(Ed25519PrivateKey.generate(), submission)],
        "signed-for-another-submission": [*keyed, signed(key, submission - 1)],
        "signed-by-another-than-the-actor": [*keyed, signed(key, submission, OTHER)],
    }
    each_breaks_at_its_last_step(world, histories)


@check("ST-7")
def only_the_key_in_force_hands_over(world: World) -> None:
    new_key = Ed25519PrivateKey.generate()

    def imported(checkpoint: Json) -> Step:
        return step("ledger.imported", OWNER, LEDGER, public_key=public_hex(new_key), signature=checkpoint["signature"])

    handover = imported(History().checkpoint())
    forged = {
        "signed-by-the-new-key": History(imported(History().checkpoint(new_key))),
        "signed-for-an-earlier-event": History(STOPPED, handover),
        "signed-by-a-former-key": History(handover, imported(History(handover).checkpoint())),
    }
    # The new key signs each bundle, so that the handover is its only fault.
    refusals: Json = {
        history.write(world.folder / f"{name}.zip", new_key): {"code": "ledger_broken", "event": len(history.events)}
        for name, history in forged.items()
    }
    refusals[History(handover).write(world.folder / "former-key.zip")] = {"code": "foreign_checkpoint", "event": None}
    with empty_home(world) as destination:
        destination.refuses(refusals)
        destination.restore(History(handover).write(world.folder / "handed-over.zip", new_key)).accepted()
