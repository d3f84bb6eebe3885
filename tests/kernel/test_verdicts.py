import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from nervous.kernel import identity, leases, permissions, verdicts
from tests.support.kernel import refused

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


def enrol_remote_verifier(kernel):
    remote = kernel.enrol("verifier", permissions.VERIFIER, "elsewhere")
    kernel.do(remote, identity.name_key, KEY.public_key().public_bytes_raw().hex())
    return remote


def signature(kernel, task, verdict="pass"):
    return KEY.sign(verdicts.verdict_statement(kernel.ledger, task, kernel[task].submission, verdict)).hex()


def outcome(kernel, task):
    return kernel[task].state, kernel[task].level


def run_checks(kernel, task, passed):
    kernel.append(kernel.checker, verdicts.ChecksRan(passed=passed).to_draft(task))


@pytest.fixture
def submitted(kernel, assistant, task):
    kernel.hand_in(assistant, task)
    return task


def test_a_task_is_not_completed_while_a_subtask_is_unfinished(kernel, assistant, task):
    kernel.add_task(parent=task)
    with refused("not_ready"):
        kernel.hand_in(assistant, task)
    with refused("not_ready"):
        kernel.do(kernel.owner, verdicts.tick, task)
    kernel.submit(assistant, task, "partial")


def test_another_assistants_pass_makes_work_checked(kernel, other, submitted):
    kernel.judge(other, submitted)
    assert outcome(kernel, submitted) == ("done", "checked")


def test_nobody_who_has_held_a_task_verifies_it(kernel, assistant, other, task):
    kernel.do(other, leases.abort, task, kernel.claim(other, task), "Nothing")
    kernel.hand_in(assistant, task)
    for worker in (assistant, other):
        with refused("own_work"):
            kernel.judge(worker, task)


def test_a_workers_delegate_does_not_verify_its_work(kernel, assistant, other, submitted):
    kernel.grant(other, "mail.read", by=assistant, parent=kernel.grant(assistant, "mail.read"))
    with refused("own_work"):
        kernel.judge(other, submitted)


def test_the_owner_may_send_their_own_work_back_but_not_pass_it(kernel, task):
    kernel.hand_in(kernel.owner, task)
    with refused("own_work"):
        kernel.judge(kernel.owner, task)
    kernel.judge(kernel.owner, task, "revise")
    assert kernel[task].state == "open"


def test_the_terminal_never_verifies(kernel, submitted):
    kernel.grant(kernel.terminal, "task.verify")
    with refused("owner_only"):
        kernel.judge(kernel.terminal, submitted)


def test_a_verdict_is_for_the_latest_submission(kernel, other, submitted):
    with refused("stale_submission"):
        kernel.judge(other, submitted, submission=kernel[submitted].submission - 1)


@pytest.mark.parametrize("verdict", ["revise", "blocked"])
def test_sending_work_back_needs_a_note(kernel, other, submitted, verdict):
    with refused("bad_request"):
        kernel.judge(other, submitted, verdict, note=" ")


@pytest.mark.parametrize("question", verdicts.QUESTIONS)
def test_a_pass_needs_a_yes_to_every_question(kernel, other, submitted, question):
    with refused("not_affirmed"):
        kernel.judge(other, submitted, affirmed=frozenset(verdicts.QUESTIONS) - {question})


@pytest.mark.parametrize(
    ("submission", "code"), [({"outcome": "partial"}, "not_completed"), ({"evidence": 0}, "no_evidence")]
)
def test_only_the_owner_passes_work_that_is_partial_or_has_no_evidence(
    kernel, assistant, other, task, submission, code
):
    kernel.hand_in(assistant, task, **submission)
    with refused(code):
        kernel.judge(other, task)
    kernel.judge(kernel.owner, task)
    assert kernel[task].state == "done"


@pytest.mark.parametrize(("by_owner", "state"), [(False, "blocked"), (True, "open")])
def test_at_the_rework_limit_only_the_owner_can_send_work_back_again(kernel, assistant, other, by_owner, state):
    task = kernel.add_task(max_reworks=1)
    kernel.hand_in(assistant, task)
    kernel.judge(other, task, "revise")
    kernel.hand_in(assistant, task)

    kernel.judge(kernel.owner if by_owner else other, task, "revise")

    assert kernel[task].state == state


def test_not_even_the_owner_passes_a_task_until_its_latest_checks_have_passed(kernel, assistant):
    task = kernel.add_task(checks=1)
    kernel.hand_in(assistant, task)
    for passed in (False, True):
        with refused("checks_not_passed"):
            kernel.judge(kernel.owner, task)
        run_checks(kernel, task, passed)
    kernel.do(kernel.owner, verdicts.ask_for_recheck, task)
    with refused("checks_not_passed"):
        kernel.judge(kernel.owner, task)

    run_checks(kernel, task, True)
    kernel.judge(kernel.owner, task)

    assert outcome(kernel, task) == ("done", "checked")


def test_a_task_without_checks_cannot_be_rechecked(kernel, submitted):
    with refused("no_checks"):
        kernel.do(kernel.owner, verdicts.ask_for_recheck, submitted)


@pytest.mark.parametrize(
    ("has_criteria", "result", "is_settled"),
    [(False, "completed", True), (True, "completed", False), (False, "partial", False)],
)
def test_checks_alone_settle_only_completed_work_without_criteria(kernel, assistant, has_criteria, result, is_settled):
    task = kernel.add_task(checks=1, has_criteria=has_criteria)
    kernel.hand_in(assistant, task, outcome=result)
    assert verdicts.checks_are_enough(kernel.state, kernel[task]) == is_settled


def test_once_a_remote_verifier_is_enrolled_only_its_signed_verdict_passes_work(kernel, submitted):
    remote = enrol_remote_verifier(kernel)
    with refused("needs_independent"):
        kernel.judge(kernel.owner, submitted)
    for wrong in (None, signature(kernel, submitted, "revise")):
        with refused("not_signed"):
            kernel.judge(remote, submitted, signature=wrong)

    kernel.judge(remote, submitted, signature=signature(kernel, submitted))

    assert outcome(kernel, submitted) == ("done", "independent")


def test_a_remote_verifier_can_confirm_work_that_was_only_checked(kernel, other, submitted):
    kernel.judge(other, submitted)
    kernel.judge(enrol_remote_verifier(kernel), submitted, signature=signature(kernel, submitted))
    assert outcome(kernel, submitted) == ("done", "independent")


def test_work_that_cannot_be_checked_from_another_machine_needs_no_remote_verdict(kernel, assistant, other):
    enrol_remote_verifier(kernel)
    task = kernel.add_task(travels=False)
    kernel.hand_in(assistant, task)
    kernel.judge(other, task)
    assert outcome(kernel, task) == ("done", "checked")


def test_only_a_person_ticks_and_only_a_task_without_checks(kernel, assistant, task):
    kernel.grant(assistant, "task.tick")
    for actor, id in ((assistant, task), (kernel.owner, kernel.add_task(checks=1))):
        with refused("needs_verifying"):
            kernel.do(actor, verdicts.tick, id)
    kernel.do(kernel.terminal, verdicts.tick, task)
    assert outcome(kernel, task) == ("done", "attested")


def test_a_plugin_ticks_only_what_it_added(kernel, task):
    plugin = kernel.enrol("plugin", [(("task.*",), ("*",))])
    with refused("needs_verifying"):
        kernel.do(plugin, verdicts.tick, task)
    assert kernel.do(plugin, verdicts.tick, kernel.add_task(plugin))


@pytest.mark.parametrize("result", [None, "completed", "blocked"])
def test_only_the_owner_ticks_what_an_assistant_holds_or_has_handed_in(kernel, assistant, task, result):
    kernel.claim(assistant, task)
    if result:
        kernel.submit(assistant, task, result)
    with refused("owner_only"):
        kernel.do(kernel.terminal, verdicts.tick, task)
    kernel.do(kernel.owner, verdicts.tick, task)
    assert outcome(kernel, task) == ("done", "attested")


def test_the_terminal_may_tick_a_task_that_an_assistant_gave_back(kernel, assistant, task):
    kernel.do(assistant, leases.abort, task, kernel.claim(assistant, task), "Nothing")
    kernel.do(kernel.terminal, verdicts.tick, task)
    assert outcome(kernel, task) == ("done", "attested")
