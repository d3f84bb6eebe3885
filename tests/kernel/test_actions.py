"""Stored requests: questions to the owner, approvals and effects."""

import pytest

from nervous.kernel import actions, cascades, privacy
from nervous.kernel.actions import ActionMoved, ActionRequested
from nervous.kernel.durations import HOUR_MS, MINUTE_MS, WEEK_MS
from nervous.kernel.gate import Attempt
from tests.support.kernel import refused, types

MAIL = ActionRequested.of(Attempt("send.mail", "school"), "ab12", is_effect=False)
QUESTION = ActionRequested.of(Attempt("ask.owner", "tea"), "cd34", is_effect=False)
POST = ActionRequested.of(Attempt("effect.http", "shop"), "ef56", is_effect=True)
COMMAND = ActionRequested.of(Attempt("effect.command", "anywhere"), "0078", is_effect=True)


def request(kernel, actor, wanted=MAIL, **changes):
    return kernel.create(actor, actions.request, wanted.model_copy(update=changes), {})


def approve(kernel, id, valid_ms=HOUR_MS):
    return kernel.do(kernel.owner, actions.approve, id, valid_ms, "")


def test_what_no_grant_covers_is_put_to_the_owner(kernel, assistant):
    assert kernel[request(kernel, assistant)].state == "asked"


def test_asking_needs_a_grant_of_its_own(kernel):
    with refused("no_grant"):
        request(kernel, kernel.enrol(allowances=[]))


def test_what_a_grant_covers_is_allowed_at_once_and_an_open_question_about_it_is_withdrawn(kernel, assistant):
    question = request(kernel, assistant)
    kernel.grant(assistant, "send.mail")
    assert types(kernel.do(assistant, actions.request, MAIL, {})) == ["gate.permitted", "action.moved"]
    assert kernel[question].state == "withdrawn"


@pytest.mark.parametrize("wanted", [QUESTION, COMMAND], ids=["question", "command"])
def test_no_grant_replaces_the_owners_answer_to_a_question_or_a_command(kernel, assistant, wanted):
    kernel.grant(assistant, "*")
    assert kernel[request(kernel, assistant, wanted)].state == "asked"


def test_an_effect_starts_under_a_grant_until_its_budget_is_spent(kernel, assistant):
    kernel.grant(assistant, "effect.http", max_count=1)
    first = request(kernel, assistant, POST)
    second = request(kernel, assistant, POST, fingerprint="another")
    assert (kernel[first].state, kernel[second].state) == ("started", "asked")


def test_only_the_owner_approves_or_rejects(kernel, assistant):
    id = request(kernel, assistant)
    for actor in (assistant, kernel.terminal):
        with refused("owner_only"):
            kernel.do(actor, actions.approve, id, HOUR_MS, "")
        with refused("owner_only"):
            kernel.do(actor, actions.answer, id, "reject", "")


def test_an_approval_is_used_once(kernel, assistant):
    id = request(kernel, assistant)
    with refused("not_approved"):
        kernel.do(assistant, actions.use, id, MAIL)
    approve(kernel, id)
    kernel.do(assistant, actions.use, id, MAIL)
    with refused("not_approved"):
        kernel.do(assistant, actions.use, id, MAIL)


@pytest.mark.parametrize(
    "change", [{"action": "send.text"}, {"resource": "bank"}, {"amount": 5}, {"fingerprint": "another"}], ids=str
)
def test_an_approval_is_for_exactly_what_was_asked(kernel, assistant, change):
    id = request(kernel, assistant)
    approve(kernel, id)
    with refused("request_changed"):
        kernel.do(assistant, actions.use, id, MAIL.model_copy(update=change))


def test_one_assistant_can_neither_read_nor_use_nor_withdraw_anothers_request(kernel, assistant, other):
    id = request(kernel, assistant)
    approve(kernel, id)
    readers = [kernel.ask(each, privacy.may_read_request, kernel[id]) for each in (assistant, kernel.owner, other)]
    assert readers == [True, True, False]
    assert kernel.ask(other, actions.same_question, MAIL) is None
    with refused("not_found"):
        kernel.do(other, actions.use, id, MAIL)
    with refused("not_found"):
        kernel.do(other, actions.withdraw, id)


@pytest.mark.parametrize(("valid_ms", "lasts_ms"), [(MINUTE_MS, MINUTE_MS), (WEEK_MS, HOUR_MS)])
def test_an_unused_approval_becomes_a_question_again_within_the_hour(kernel, assistant, valid_ms, lasts_ms):
    id = request(kernel, assistant)
    approve(kernel, id, valid_ms)
    kernel.advance(lasts_ms - 1)
    assert kernel[id].state == "approved"

    kernel.advance(1)
    kernel.advance(-lasts_ms)

    assert kernel[id].state == "asked"


def test_silence_approves_nothing_and_reminders_come_less_and_less_often(kernel, assistant):
    id = request(kernel, assistant)
    reminded_at = [hour for hour in range(1, 600) if kernel.advance(HOUR_MS)]
    assert reminded_at == [1, 3, 7, 15, 31, 63, 127, 255, 423, 591]
    assert kernel[id].state == "asked"


@pytest.mark.parametrize("wanted", [MAIL, POST], ids=["permit", "effect"])
def test_a_rejected_request_cannot_be_asked_again_for_an_hour(kernel, assistant, wanted):
    kernel.do(kernel.owner, actions.answer, request(kernel, assistant, wanted), "reject", "No")
    kernel.advance(HOUR_MS - 1)
    with refused("not_approved"):
        request(kernel, assistant, wanted)
    kernel.advance(1)
    assert kernel[request(kernel, assistant, wanted)].state == "asked"


def test_an_answer_is_not_used_up_and_is_given_again_for_twelve_hours(kernel, assistant):
    id = request(kernel, assistant, QUESTION)
    approve(kernel, id)
    assert kernel.do(assistant, actions.use, id, QUESTION) == []
    kernel.advance(12 * HOUR_MS - 1)
    assert kernel.ask(assistant, actions.same_question, QUESTION).id == id
    kernel.advance(1)
    assert kernel.ask(assistant, actions.same_question, QUESTION) is None


def test_a_principal_can_have_fifty_open_questions(kernel, assistant):
    asked = [request(kernel, assistant, fingerprint=str(number)) for number in range(50)]
    with refused("too_many_questions"):
        request(kernel, assistant)
    kernel.do(assistant, actions.withdraw, asked[0])
    request(kernel, assistant)


def test_approving_an_effect_starts_it_and_then_it_cannot_be_rejected(kernel, assistant):
    id = request(kernel, assistant, POST)
    assert [each.data["move"] for each in approve(kernel, id)] == ["approve", "start"]
    with refused("illegal_move"):
        kernel.do(kernel.owner, actions.answer, id, "reject", "")


def test_an_effect_whose_lease_ended_while_it_waited_cannot_be_approved(kernel, assistant, task):
    id = request(kernel, assistant, POST, task=task, fence=kernel.claim(assistant, task))
    kernel.advance(HOUR_MS)
    with refused("stale_fence"):
        approve(kernel, id)


def test_an_effect_is_not_repeated_while_it_runs_or_for_ten_minutes_after_it_succeeds(kernel, assistant):
    id = request(kernel, kernel.owner, POST)
    with refused("duplicate"):
        request(kernel, assistant, POST)
    kernel.append(kernel.owner, ActionMoved(move="succeed").to_draft(id))
    kernel.advance(10 * MINUTE_MS - 1)
    with refused("duplicate"):
        request(kernel, kernel.owner, POST)
    kernel.advance(1)
    assert kernel[request(kernel, kernel.owner, POST)].state == "started"


def test_an_effect_that_a_restart_cut_short_is_unknown_until_the_owner_settles_it(kernel):
    id = request(kernel, kernel.owner, POST)
    kernel.append(kernel.owner, *cascades.after_restart(kernel.state))
    kernel.advance(WEEK_MS)
    assert kernel[id].state == "unknown"
    with refused("duplicate"):
        request(kernel, kernel.owner, POST)

    kernel.do(kernel.owner, actions.answer, id, "fail", "")

    assert kernel[request(kernel, kernel.owner, POST)].state == "started"


def test_an_import_makes_waiting_effects_unknown_but_keeps_other_questions(kernel, assistant):
    effect, question = request(kernel, assistant, POST), request(kernel, assistant)
    kernel.append(kernel.owner, *cascades.after_import(kernel.state, kernel.now))
    assert (kernel[effect].state, kernel[question].state) == ("unknown", "asked")


def test_forgetting_a_question_withdraws_it(kernel, assistant):
    id = request(kernel, assistant)
    kernel.do(kernel.owner, cascades.forget, id)
    assert kernel[id].state == "withdrawn"
