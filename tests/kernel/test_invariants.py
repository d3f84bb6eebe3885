"""Events that no decision makes, and that an audit must refuse. The other tests here show that honest ones pass."""

import pytest

from nervous.kernel import actions, budgets, grants, identity, leases, memory, stop, suspension, tasks, verdicts
from nervous.kernel.durations import HOUR_MS
from nervous.kernel.gate import Attempt, GatePermitted, GateRead
from nervous.kernel.ledger import LedgerImported
from tests.support.kernel import START, task_added

CHANNEL, PERMIT = f"chn_{1:020x}", f"pmt_{1:020x}"
BEYOND_ITS_GRANT = "an action was allowed beyond its grant"
PASSED = verdicts.TaskJudged(verdict="pass", move="pass", level="checked")


def permit(grant, action="mail.read", resource=CHANNEL, amount=0):
    return GatePermitted(action=action, resource=resource, grant=grant, amount=amount).to_draft(PERMIT)


def read(grant, action="mail.read", resource=CHANNEL, outcome="read"):
    return GateRead(action=action, grant=grant, outcome=outcome).to_draft(resource)


def failed_read(grant, **changes):
    return read(grant, outcome="failed", **changes)


each_use_of_a_grant = pytest.mark.parametrize("use", [permit, read, failed_read])


def test_st1_nothing_is_created_twice(kernel, assistant, task):
    for draft in (task_added().to_draft(task), identity.PrincipalEnrolled(kind="assistant").to_draft(assistant)):
        assert "makes something twice" in kernel.violation(kernel.owner, draft)


def test_st1_a_change_comes_only_from_the_state_that_allows_it(kernel, assistant):
    grant = kernel.grant(assistant, "mail.read", max_count=1)
    kernel.do(kernel.owner, grants.revoke, grant)
    for draft in (
        grants.GrantHeld().to_draft(grant),
        grants.GrantReleased().to_draft(grant),
        budgets.BudgetRenewed().to_draft(grant),
        suspension.PrincipalReinstated().to_draft(assistant),
        identity.PrincipalKeyed(public_key="11" * 32).to_draft(assistant),
    ):
        assert "changes what has ended" in kernel.violation(kernel.owner, draft)


@each_use_of_a_grant
def test_st2_nothing_is_done_while_stopped_or_by_a_suspended_principal(kernel, assistant, use):
    grant = kernel.grant(assistant, "mail.read")
    kernel.append(kernel.owner, suspension.PrincipalSuspended().to_draft(assistant))
    assert "suspended" in kernel.violation(assistant, use(grant))
    kernel.stop()
    assert "stopped" in kernel.violation(kernel.owner, use(None))


def test_st3_the_owners_decisions_are_nobody_elses(kernel, assistant, task):
    wanted = actions.ActionRequested.of(Attempt("send.mail", "school"), "ab12", is_effect=False)
    question = kernel.create(assistant, actions.request, wanted, {})
    for draft in (
        stop.SystemResumed().to_draft(kernel.ledger),
        tasks.TaskReopened().to_draft(task),
        actions.ActionMoved(move="approve").to_draft(question),
        grants.GrantIssued(principal=assistant, actions=("*",)).to_draft(kernel.new_id("gra")),
        memory.MemoryStored(scope="shared", origin="owner_said").to_draft(kernel.new_id("mem")),
    ):
        assert kernel.violation(kernel.owner, draft) is None
        assert "only the owner" in kernel.violation(assistant, draft)


def test_st3_a_grant_is_delegated_only_by_its_holder_and_no_wider(kernel, assistant, other):
    parent = kernel.grant(assistant, "mail.*")
    for actor, action in ((other, "mail.read"), (assistant, "*")):
        delegated = grants.GrantIssued(principal=other, parent=parent, actions=(action,))
        assert "wider than its parent" in kernel.violation(actor, delegated.to_draft(kernel.new_id("gra")))


@each_use_of_a_grant
def test_st4_only_the_owner_acts_without_a_grant(kernel, assistant, use):
    assert kernel.violation(kernel.owner, use(None)) is None
    assert kernel.violation(assistant, use(None)) == BEYOND_ITS_GRANT


@each_use_of_a_grant
def test_st4_the_grant_is_the_actors_and_covers_the_action_and_the_resource(kernel, assistant, other, use):
    grant = kernel.grant(assistant, "mail.read", resources=(CHANNEL,))
    assert kernel.violation(assistant, use(grant)) is None
    assert kernel.violation(other, use(grant)) == BEYOND_ITS_GRANT
    assert kernel.violation(assistant, use(grant, action="mail.send")) == BEYOND_ITS_GRANT
    assert kernel.violation(assistant, use(grant, resource=f"chn_{2:020x}")) == BEYOND_ITS_GRANT


@each_use_of_a_grant
@pytest.mark.parametrize("ending", [grants.GrantRevoked(), grants.GrantHeld(), grants.GrantExpired()], ids=repr)
def test_st4_the_grant_is_active(kernel, assistant, use, ending):
    grant = kernel.grant(assistant, "mail.read")
    kernel.append(kernel.owner, ending.to_draft(grant))
    assert kernel.violation(assistant, use(grant)) == BEYOND_ITS_GRANT


@each_use_of_a_grant
def test_st4_the_grant_is_within_its_time_and_its_count(kernel, assistant, use):
    timed = kernel.grant(assistant, "mail.read", expires_at=START + HOUR_MS)
    counted = kernel.grant(assistant, "mail.read", max_count=1)
    kernel.append(assistant, use(timed), use(counted))
    kernel.now += HOUR_MS
    assert [kernel.violation(assistant, use(grant)) for grant in (timed, counted)] == [BEYOND_ITS_GRANT] * 2


def test_st4_a_permit_is_within_its_amount(kernel, assistant):
    grant = kernel.grant(assistant, "mail.read", max_amount=5)
    assert [kernel.violation(assistant, permit(grant, amount=each)) for each in (5, 6)] == [None, BEYOND_ITS_GRANT]


def test_st4_for_a_tasks_check_only_the_action_must_be_covered(kernel, assistant, task):
    grant = kernel.grant(assistant, "check.file", resources=(f"plc_{1:020x}",))
    assert kernel.violation(assistant, read(grant, "check.file", task)) is None
    assert kernel.violation(assistant, read(grant, "check.http", task)) == BEYOND_ITS_GRANT


def test_st5_a_task_has_one_holder_and_each_claim_has_the_next_fence(kernel, assistant, other, task):
    second_claim = leases.TaskClaimed(fence=2, lease_ms=1).to_draft(task)
    assert "wrong fence" in kernel.violation(other, second_claim)
    kernel.claim(assistant, task)
    assert "claimed twice" in kernel.violation(other, second_claim)
    assert "did not hold" in kernel.violation(other, leases.LeaseRenewed().to_draft(task))


def test_st6_a_pass_is_by_another_after_the_checks_and_signed_if_independent(kernel, assistant, other):
    task = kernel.add_task(checks=1)
    kernel.hand_in(assistant, task)
    assert "its checks were not" in kernel.violation(other, PASSED.to_draft(task))

    kernel.append(kernel.checker, verdicts.ChecksRan(passed=True).to_draft(task))

    assert kernel.violation(other, PASSED.to_draft(task)) is None
    assert "their own work" in kernel.violation(assistant, PASSED.to_draft(task))
    assert "not signed" in kernel.violation(other, PASSED.model_copy(update={"level": "independent"}).to_draft(task))


def test_st7_an_import_is_signed_by_the_earlier_key(kernel):
    unsigned = LedgerImported(public_key="11" * 32, signature="00" * 64).to_draft(kernel.ledger)
    assert "did not sign" in kernel.violation(kernel.owner, unsigned)
