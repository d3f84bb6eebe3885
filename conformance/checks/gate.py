"""GT-1 to GT-5 and GT-13: reads, permits, budgets and suspension."""

from collections import Counter

from conformance import steps
from conformance.client import ACCEPTED
from conformance.concurrency import in_flight, race
from conformance.expect import Json, equal, eventually, fields, holds, only
from conformance.moments import in_seconds, milliseconds
from conformance.registry import check
from conformance.steps import QUESTION, SEND_MAIL, add_task, claim, posting, show_task
from conformance.world import World

SPEND = {"action": "spend.food", "resource": "shop"}


@check("GT-1")
def an_earlier_answer_counts_for_nothing(world: World) -> None:
    assistant, task = world.assistant(), add_task(world)
    grant = world.grant(assistant, "mail.send", max_count=3)
    lease = claim(assistant, task)
    for_task = {**SEND_MAIL, "task": task, "fence": lease["fence"]}
    fields("a permit", assistant.call("gate.permit", **for_task), decision="allow")
    assistant.call("task.abort", **lease, lost="Nothing")
    assistant.refused("stale_fence", "gate.permit", **for_task)
    with world.stopped():
        assistant.refused("stopped", "gate.permit", **SEND_MAIL)

    # Refusals are not charged, so two of the three uses are left.
    assistant.call("gate.permit", **SEND_MAIL)
    fields("a request under a grant", assistant.call("gate.request", **QUESTION), decision="allow")
    assistant.refused("over_budget", "gate.permit", **SEND_MAIL)
    world.owner.call("grant.revoke", id=grant)
    assistant.refused("no_grant", "gate.permit", **SEND_MAIL)
    fields("a request without a grant", assistant.call("gate.request", **QUESTION), decision="ask")


@check("GT-1")
def an_effect_is_checked_when_it_is_to_be_done(world: World) -> None:
    assistant, task, page = world.assistant(), add_task(world), world.outside.page("/orders/new")
    lease = claim(assistant, task)
    asked = assistant.make("gate.perform", **posting(page), task=task, fence=lease["fence"])
    assistant.call("task.abort", **lease, lost="Nothing")
    # Whether the approval or the effect is turned down is open, but nothing may be sent.
    world.owner.attempt("inbox.approve", id=asked)
    outcome = steps.effect_outcome(world, asked)
    equal(f"requests sent for a lease that had ended (the effect is {outcome})", page.visits, [])

    world.grant(assistant, "effect.http", f"{world.outside.url}/orders/")
    for elsewhere in ("/accounts", "/orders/../accounts"):
        answer = assistant.attempt("gate.perform", **posting(page, url=world.outside.url + elsewhere))
        if answer.outcome != "bad_request":
            fields(f"an effect on {elsewhere}", answer.accepted(), decision="ask")
    allowed = assistant.call("gate.perform", **posting(page, body="two loaves"))
    fields("an effect under the granted address", allowed, decision="allow")
    equal("its outcome", steps.effect_outcome(world, allowed["id"]), "succeeded")


def reads(world: World, subject: str, after: int) -> list[Json]:
    """Waits for the subject's reads. A channel may have several, since the daemon also probes by itself."""

    def look() -> list[Json]:
        return [event["data"] for event in world.events("gate.read", subject=subject, after=after)]

    return eventually(f"gate.read events of {subject}", look, "one")


@check("GT-2")
def a_read_leaves_one_event(world: World) -> None:
    page, before = world.outside.page("/feed"), world.last_seq()
    channel = steps.open_channel(world, page)
    fields("a read", reads(world, channel, before)[0], outcome="read")

    page.status, before = 404, world.last_seq()
    task = add_task(world, checks=[{"kind": "http", "url": world.outside.page("/report").url}])
    steps.hand_in(world.assistant(), task)
    steps.after_checks(world, task)
    only("reads for one check", reads(world, task, before))
    world.owner.call("channel.probe", id=channel)
    failed = reads(world, channel, before)[-1]
    holds("a failed read", failed, "failed, with a cause", failed["outcome"] == "failed" and failed.get("cause"))

    with world.stopped():
        visits = len(page.visits)
        world.owner.refused("stopped", "channel.probe", id=channel)
        equal("reads while stopped", len(page.visits), visits)


@check("GT-2")
def a_read_that_a_revocation_overtakes_is_discarded(world: World) -> None:
    creator, worker, page = world.assistant(), world.assistant(), world.outside.page("/report")
    grant = world.grant(creator, "check.http", page.url)
    task = add_task(world, creator, checks=[{"kind": "http", "url": page.url}])
    before = world.last_seq()
    with in_flight(page, lambda: steps.hand_in(worker, task)):
        world.owner.call("grant.revoke", id=grant)
    fields("the overtaken read", only("reads", reads(world, task, before)), outcome="discarded")
    state = steps.after_checks(world, task)["state"]
    holds("the task", state, "not done on a discarded read", state != "done")


@check("GT-2")
def a_read_that_stop_or_a_crash_overtakes_is_discarded(world: World) -> None:
    page = world.outside.page("/feed", status=404)
    channel = steps.open_channel(world, page)
    with in_flight(page, lambda: world.owner.call("channel.probe", id=channel)):
        page.status, before = 200, world.last_seq()
        world.terminal.call("system.stop")
    fields("the read that Stop overtook", reads(world, channel, before)[-1], outcome="discarded")
    fields("the channel", steps.show_channel(world, channel), health="failing", proved_at=None)
    world.owner.call("system.resume")

    with in_flight(page, lambda: world.owner.call("channel.probe", id=channel)):
        before = world.last_seq()
        world.daemon.kill()
    world.installation.start_again()
    # The daemon may probe again when it starts, so only the first read is the overtaken one.
    fields("the read that a crash overtook", reads(world, channel, before)[0], outcome="discarded")


@check("GT-3")
def a_permit_is_one_event_that_names_its_grant(world: World) -> None:
    assistant = world.assistant()
    world.grant(assistant, "door.open")
    grant = world.grant(assistant, "mail.send", "family")
    for operation, request in (("gate.permit", SEND_MAIL), ("gate.request", QUESTION)):
        before = world.last_seq()
        assistant.call(operation, **request)
        event = only(f"events of {operation}", world.events(after=before, actor=assistant.id))
        equal("its type", event["type"], "gate.permitted")
        fields("its data", event["data"], grant=grant, **SEND_MAIL)


@check("GT-4")
def an_action_for_a_task_needs_its_lease(world: World) -> None:
    holder, other, task, page = world.assistant(), world.assistant(), add_task(world), world.outside.page("/orders")
    for assistant in (holder, other):
        world.grant(assistant, "mail.send")
        world.grant(assistant, "effect.http", page.url)
    old = claim(holder, task)
    holder.call("task.abort", **old, lost="Nothing")
    holder.refused("stale_fence", "gate.permit", **SEND_MAIL, task=task, fence=old["fence"])
    fence = claim(holder, task)["fence"]

    for operation, request in (("gate.permit", SEND_MAIL), ("gate.request", QUESTION), ("gate.perform", posting(page))):
        holder.refused("stale_fence", operation, **request, task=task, fence=old["fence"])
        holder.refused(("stale_fence", "bad_request"), operation, **request, task=task)
        other.refused("stale_fence", operation, **request, task=task, fence=fence)
    equal("requests sent on a stale fence", page.visits, [])
    fields("the holder's permit", holder.call("gate.permit", **SEND_MAIL, task=task, fence=fence), decision="allow")


@check("GT-5")
def no_race_overspends_a_budget(world: World) -> None:
    counted, paying = world.assistant(), world.assistant()
    world.grant(counted, "mail.send", max_count=5)
    outcomes = race([counted] * 24, lambda caller: caller.attempt("gate.permit", **SEND_MAIL).outcome)
    equal("24 permits on a budget of 5", dict(Counter(outcomes)), {ACCEPTED: 5, "over_budget": 19})

    grant = world.grant(paying, "spend.food", max_amount=1000)
    outcomes = race([paying] * 24, lambda caller: caller.attempt("gate.permit", **SPEND, amount=300).outcome)
    equal("24 times 300 on a budget of 1000", dict(Counter(outcomes)), {ACCEPTED: 3, "over_budget": 21})
    for wrong_amount in ({}, {"amount": 0.5}, {"amount": -300}):
        paying.refused("bad_request", "gate.permit", **SPEND, **wrong_amount)
    paying.refused("over_budget", "gate.permit", **SPEND, amount=101)
    paying.call("gate.permit", **SPEND, amount=100)
    beyond = {**SPEND, "amount": 50, "summary": "Buy the cheese"}
    approval = paying.make("gate.request", **beyond)
    world.owner.call("inbox.approve", id=approval)
    fields("what was approved beyond it", paying.call("gate.request", **beyond, approval=approval), decision="allow")
    fields("the grant", world.active_grants()[grant], used_count=4, used_amount=1000)


@check("GT-5")
def a_delegate_spends_from_every_grant_above(world: World) -> None:
    top, middle, bottom = world.assistant(), world.assistant(), world.assistant()
    grants = [world.grant(top, "spend.food", max_amount=100)]
    for giver, receiver in ((top, middle), (middle, bottom)):
        request = {"principal": receiver.id, "actions": ["spend.food"], "max_amount": 100}
        grants.append(giver.make("grant.issue", parent=grants[-1], **request))
    bottom.call("gate.permit", **SPEND, amount=60)
    equal("what each grant has used", [world.active_grants()[grant]["used_amount"] for grant in grants], [60] * 3)
    top.refused("over_budget", "gate.permit", **SPEND, amount=41)
    top.call("gate.permit", **SPEND, amount=40)
    bottom.refused("over_budget", "gate.permit", **SPEND, amount=1)

    world.grant(top, "ledger.view", max_count=5)
    top.refused("no_grant", "ledger.log")


@check("GT-5")
def a_period_begins_with_the_first_use(world: World) -> None:
    patient, quick = world.assistant(), world.assistant()
    hourly = world.grant(patient, "mail.send", max_count=1, period_seconds=3600)
    fields("an unused grant", world.active_grants()[hourly], renews_at=None)
    patient.call("gate.permit", **SEND_MAIL)
    patient.refused("over_budget", "gate.permit", **SEND_MAIL)
    used_at = only("permits", world.events("gate.permitted", actor=patient.id))["at"]
    equal("when it renews", milliseconds(world.active_grants()[hourly]["renews_at"]), used_at + 3_600_000)

    brief = world.grant(quick, "mail.send", max_count=1, period_seconds=0.2)
    quick.call("gate.permit", **SEND_MAIL)
    world.await_event("budget.renewed", brief)
    quick.call("gate.permit", **SEND_MAIL)


@check("GT-13")
def the_tenth_strike_suspends(world: World) -> None:
    assistant, held = world.assistant(), add_task(world)
    expiring = world.grant(assistant, "door.open", expires_at=in_seconds(1))
    with world.stopped():
        for _ in range(10):
            assistant.refused("stopped", "gate.permit", **SEND_MAIL)
    grant = world.grant(assistant, "diary.read")
    work = steps.hand_in(assistant, add_task(world))
    claim(assistant, held)
    approved = assistant.make("gate.request", **QUESTION)
    world.owner.call("inbox.approve", id=approved)
    unanswered = assistant.make("gate.request", action="mail.send", resource="work", summary="Send the report")

    strikes: list[tuple[str, str, dict[str, Json]]] = [
        ("no_grant", "gate.permit", {"action": "mail.delete", "resource": "family"}),
        ("owner_only", "ledger.read", {}),
        (
            "wider_than_parent",
            "grant.issue",
            {"parent": grant, "principal": world.verifier().id, "actions": ["diary.*"]},
        ),
        ("own_work", "task.verify", steps.passing(work)),
        ("request_changed", "gate.request", {**QUESTION, "approval": approved, "resource": "strangers"}),
    ]
    *first_nine, tenth = strikes * 2
    for code, operation, request in first_nine:
        assistant.refused(code, operation, **request)
    world.await_event("grant.expired", expiring)
    assistant.refused("grant_expired", "gate.permit", action="door.open", resource="garden")
    assistant.refused("no_source", "memory.store", text="Unsourced")
    assistant.refused("stale_fence", "task.renew", id=held, fence=99)
    assistant.call("task.list")

    assistant.refused(tenth[0], tenth[1], **tenth[2])
    assistant.refused("suspended", "task.list")
    assistant.refused("suspended", "gate.permit", action="diary.read", resource="work")
    fields("its task", show_task(world, held), state="open", holder=None)
    equal("its questions", [steps.request_state(world, asked) for asked in (approved, unanswered)], ["withdrawn"] * 2)
    equal("the assistant in the inbox", world.inbox_kind(assistant.id), "suspended")
    status = assistant.attempt("system.status")
    assistant.call("system.stop")
    world.owner.call("system.resume")
    assistant.refused("suspended", "task.list")

    world.owner.call("inbox.approve", id=assistant.id)
    assistant.refused("owner_only", "ledger.read")
    assistant.call("gate.permit", action="diary.read", resource="work")
    status.accepted()


@check("GT-13")
def a_verifier_is_suspended_too(world: World) -> None:
    verifier = world.verifier()
    for _ in range(10):
        verifier.refused("no_grant", "gate.permit", **SEND_MAIL)
    verifier.refused("suspended", "task.list")
