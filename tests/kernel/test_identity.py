"""Principals, authorization, signing in and suspension."""

import pytest

from nervous.kernel import cascades, enrolment, gate, identity, permissions, signin, suspension
from nervous.kernel.authority import ANYONE, OWNER, Authority, authorize
from nervous.kernel.codes import Code
from nervous.kernel.gate import Attempt
from nervous.kernel.refusal import Refusal
from tests.support.kernel import refused, types

KEY, ANOTHER_KEY = "11" * 32, "22" * 32


def record_refusals(kernel, actor, times=1, code=Code.NO_GRANT):
    for _ in range(times):
        kernel.append(actor, suspension.trace_of(Refusal(code, "No.", "Ask."), "gate.permit", actor))
        kernel.do(actor, cascades.suspend_if_due)


def fail_to_sign_in(kernel, times, method="passphrase"):
    kernel.append(kernel.guest, *[signin.SigninFailed(method=method).to_draft(kernel.owner)] * times)


def test_only_the_missing_permanent_principals_are_enrolled(kernel):
    present = [each for each in kernel.state.where(identity.Principal) if each.kind != "guest"]
    (draft,) = enrolment.permanent_principals(kernel.context(kernel.owner), present)
    assert (draft.type, draft.data["kind"]) == ("principal.enrolled", "guest")


def test_an_operation_needs_a_grant_on_its_name(kernel, assistant):
    kernel.grant(assistant, "daily.view", resources=("calendar.brief",))
    kernel.ask(assistant, authorize, Authority("daily.view"), "calendar.brief")
    with refused("no_grant"):
        kernel.ask(assistant, authorize, Authority("daily.view"), "calendar.list")


def test_no_grant_opens_an_operation_of_the_owners(kernel, assistant):
    kernel.grant(assistant, "*")
    kernel.ask(kernel.owner, authorize, Authority(OWNER), "system.resume")
    for actor in (assistant, kernel.terminal, kernel.guest):
        with refused("owner_only"):
            kernel.ask(actor, authorize, Authority(OWNER), "system.resume")


def test_a_removed_principal_loses_its_grants_and_its_claims(kernel, assistant, task):
    grant = kernel.grant(assistant, "mail.read")
    kernel.claim(assistant, task)

    kernel.do(kernel.owner, cascades.remove_principal, assistant)

    assert (kernel[assistant].state, kernel[grant].state, kernel[task].state) == ("revoked", "revoked", "open")
    with refused("unknown_principal"):
        kernel.ask(assistant, authorize, Authority(ANYONE), "task.list")


def test_a_principal_may_remove_itself_but_nobody_else(kernel, assistant, other):
    with refused("owner_only"):
        kernel.do(assistant, cascades.remove_principal, other)
    assert types(kernel.do(assistant, cascades.remove_principal, assistant))[-1] == "principal.revoked"


def test_permanent_principals_and_plugins_cannot_be_removed(kernel):
    for principal in (kernel.owner, kernel.terminal, kernel.guest, kernel.checker, kernel.enrol("plugin")):
        with refused("not_revocable"):
            kernel.do(kernel.owner, cascades.remove_principal, principal)


def test_only_a_remote_verifier_registers_a_key_and_only_once(kernel, assistant):
    remote = kernel.enrol("verifier", permissions.VERIFIER, "elsewhere")
    kernel.do(remote, identity.name_key, KEY)

    assert kernel.do(remote, identity.name_key, KEY) == []
    for actor in (remote, assistant):
        with refused("illegal_move"):
            kernel.do(actor, identity.name_key, ANOTHER_KEY)
    assert kernel[remote].public_key == KEY


@pytest.mark.parametrize(("failures", "pause_ms"), [(5, 15_000), (6, 30_000), (40, 900_000)])
def test_the_pause_after_wrong_passphrases_doubles_up_to_a_limit(kernel, failures, pause_ms):
    fail_to_sign_in(kernel, failures)
    with refused("throttled"):
        signin.check_may_try(kernel.state, "passphrase", kernel.now + pause_ms - 1)
    signin.check_may_try(kernel.state, "passphrase", kernel.now + pause_ms)


def test_throttling_locks_out_neither_recovery_nor_an_owner_whose_clock_went_back(kernel):
    fail_to_sign_in(kernel, signin.FREE_TRIES)
    signin.check_may_try(kernel.state, "recovery_code", kernel.now)
    signin.check_may_try(kernel.state, "passphrase", kernel.now - 1)
    with refused("throttled"):
        signin.check_may_try(kernel.state, "passphrase", kernel.now)


@pytest.mark.parametrize(("success", "left"), [(signin.SigninSucceeded(), (0, 2)), (signin.OwnerRecovered(), (0, 0))])
def test_a_success_clears_the_count_of_wrong_tries(kernel, success, left):
    fail_to_sign_in(kernel, 3)
    fail_to_sign_in(kernel, 2, "recovery_code")
    kernel.append(kernel.owner, success.to_draft(kernel.owner))
    assert (signin.failures(kernel.state, "passphrase"), signin.failures(kernel.state, "recovery_code")) == left


def test_the_tenth_forbidden_request_suspends_an_assistant_and_ends_its_claims(kernel, assistant, task):
    kernel.claim(assistant, task)
    record_refusals(kernel, assistant, 9)
    assert kernel[assistant].state == "active"

    record_refusals(kernel, assistant)

    assert (kernel[assistant].state, kernel[task].state) == ("suspended", "open")
    with refused("suspended"):
        kernel.ask(assistant, authorize, Authority(ANYONE), "task.list")


def test_slow_mistakes_suspend_nobody(kernel, assistant):
    for _ in range(15):
        kernel.advance(120_000)
        record_refusals(kernel, assistant)
    assert kernel[assistant].state == "active"


@pytest.mark.parametrize("code", [Code.GRANT_EXPIRED, Code.STOPPED, Code.OVER_BUDGET, Code.ALREADY_CLAIMED])
def test_what_a_well_behaved_assistant_meets_is_no_strike(kernel, assistant, code):
    record_refusals(kernel, assistant, suspension.STRIKES, code)
    assert kernel[assistant].state == "active"


def test_the_terminal_and_plugins_are_never_suspended(kernel):
    for actor in (kernel.terminal, kernel.enrol("plugin")):
        record_refusals(kernel, actor, suspension.STRIKES)
        assert kernel[actor].state == "active"


def test_only_the_owner_reinstates_and_the_strikes_start_again(kernel, assistant, other):
    with refused("illegal_move"):
        kernel.do(kernel.owner, suspension.reinstate, assistant)
    record_refusals(kernel, assistant, suspension.STRIKES)
    with refused("owner_only"):
        kernel.do(other, suspension.reinstate, assistant)

    kernel.do(kernel.owner, suspension.reinstate, assistant)
    record_refusals(kernel, assistant, suspension.STRIKES - 1)

    assert kernel[assistant].state == "active"


def test_a_grant_delegated_by_a_suspended_principal_allows_nothing_until_it_is_reinstated(kernel, assistant, other):
    delegated = kernel.grant(other, "mail.read", by=assistant, parent=kernel.grant(assistant, "mail.*"))
    record_refusals(kernel, assistant, suspension.STRIKES)
    with refused("no_grant"):
        kernel.ask(other, gate.check, Attempt("mail.read", "inbox"))

    kernel.do(kernel.owner, suspension.reinstate, assistant)

    assert kernel.ask(other, gate.check, Attempt("mail.read", "inbox")) == delegated
