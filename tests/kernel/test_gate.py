"""Permits and reads. The harness audits each event, so these also show that an honest read keeps ST-4."""

import pytest

from nervous.kernel import budgets, cascades, gate, grants
from nervous.kernel.durations import HOUR_MS
from nervous.kernel.gate import Attempt, GateRead
from tests.support.kernel import START, refused

MAIL = Attempt("send.mail", "school")
CHANNEL = f"chn_{1:020x}"
READ = Attempt("feed.read", CHANNEL)


def finish_read(kernel, actor, began_under):
    read = GateRead(action=READ.action, grant=began_under, outcome="read")
    (recorded,) = kernel.append(actor, kernel.ask(actor, gate.finish_read, READ, read).to_draft(CHANNEL))
    return recorded.data["outcome"], recorded.data["grant"], recorded.data["cause"]


def test_a_permit_needs_a_grant_and_names_it(kernel, assistant):
    with refused("no_grant"):
        kernel.do(assistant, gate.permit, MAIL)
    grant = kernel.grant(assistant, "send.*")
    (permit,) = kernel.do(assistant, gate.permit, MAIL)
    assert (permit.type, permit.data["grant"]) == ("gate.permitted", grant)


def test_the_owners_permit_names_no_grant(kernel):
    assert kernel.do(kernel.owner, gate.permit, MAIL)[0].data["grant"] is None


@pytest.mark.parametrize("action", ["spend", "spend.card"])
def test_spending_needs_an_amount(kernel, action):
    with refused("bad_request"):
        kernel.do(kernel.owner, gate.permit, Attempt(action, "shop"))


def test_an_action_for_a_task_needs_its_holder_and_its_current_fence(kernel, assistant, other, task):
    for each in (assistant, other):
        kernel.grant(each, "send.mail")
    fence = kernel.claim(assistant, task)
    for actor, cited in ((assistant, fence + 1), (assistant, None), (other, fence)):
        with refused("stale_fence"):
            kernel.do(actor, gate.permit, MAIL._replace(task=task, fence=cited))
    assert kernel.do(assistant, gate.permit, MAIL._replace(task=task, fence=fence))[0].data["task"] == task


def test_a_read_whose_grant_was_replaced_meanwhile_names_the_new_grant(kernel, assistant):
    old = kernel.grant(assistant, "feed.read")
    kernel.do(kernel.owner, grants.revoke, old)
    new = kernel.grant(assistant, "feed.*")
    assert finish_read(kernel, assistant, old) == ("read", new, None)


@pytest.mark.parametrize(
    ("overtake", "cause"),
    [
        (lambda kernel, reader, grant: kernel.do(kernel.owner, grants.revoke, grant), "no_grant"),
        (lambda kernel, reader, grant: kernel.advance(HOUR_MS), "grant_expired"),
        (lambda kernel, reader, grant: kernel.append(kernel.owner, grants.GrantHeld().to_draft(grant)), "grant_held"),
        (lambda kernel, reader, grant: finish_read(kernel, reader, grant), "over_budget"),
        (lambda kernel, reader, grant: kernel.stop(), "stopped"),
        (lambda kernel, reader, grant: kernel.do(kernel.owner, cascades.remove_principal, reader), "unknown_principal"),
    ],
    ids=["revoked", "expired", "held", "spent", "stopped", "removed"],
)
def test_a_read_that_is_no_longer_allowed_when_it_ends_is_discarded_and_not_charged(kernel, assistant, overtake, cause):
    grant = kernel.grant(assistant, "feed.read", expires_at=START + HOUR_MS, max_count=1)
    overtake(kernel, assistant, grant)
    used = budgets.usage_of(kernel.state, kernel[grant])

    assert finish_read(kernel, assistant, grant) == ("discarded", grant, cause)
    assert budgets.usage_of(kernel.state, kernel[grant]) == used
