import pytest

from nervous.kernel import actions, gate, leases, stop
from nervous.kernel.authority import ANYONE, Authority, WhileStopped, authorize
from nervous.kernel.durations import HOUR_MS, WEEK_MS
from tests.support.kernel import refused

MAIL = gate.Attempt("send.mail", "school")


def approved(kernel, asker, attempt):
    id = kernel.create(asker, actions.request, actions.ActionRequested.of(attempt, "ab12", is_effect=False), {})
    kernel.do(kernel.owner, actions.approve, id, HOUR_MS, "")
    return id


def test_after_stop_the_gate_refuses_even_the_owner(kernel):
    kernel.stop()
    with refused("stopped"):
        kernel.do(kernel.owner, gate.permit, MAIL)


def test_stopping_twice_and_resuming_twice_record_nothing_more(kernel):
    assert [len(kernel.stop()) for _ in range(2)] == [1, 0]
    assert [len(kernel.do(kernel.owner, stop.resume)) for _ in range(2)] == [1, 0]


def test_the_latch_stops_everything_before_the_ledger_says_so(kernel):
    kernel.latched = True
    with refused("stopped"):
        kernel.do(kernel.owner, gate.permit, MAIL)

    (recorded,) = kernel.advance(0)

    assert (recorded.type, recorded.data) == ("system.stopped", {"via": "latch"})


def test_only_the_owner_ends_a_stop_and_time_does_not(kernel, assistant):
    kernel.grant(assistant, "*")
    kernel.stop()
    kernel.advance(52 * WEEK_MS)
    for actor in (assistant, kernel.terminal):
        with refused("owner_only"):
            kernel.do(actor, stop.resume)
    assert kernel.ask(assistant, stop.is_stopped)

    kernel.do(kernel.owner, stop.resume)

    assert not kernel.ask(assistant, stop.is_stopped)


def test_a_resume_revives_no_lease_and_no_approval(kernel, assistant, task):
    fence = kernel.claim(assistant, task)
    request = approved(kernel, assistant, MAIL)

    kernel.stop()
    kernel.do(kernel.owner, stop.resume)

    assert (kernel[task].state, kernel[request].state) == ("open", "asked")
    with refused("stale_fence"):
        kernel.do(assistant, leases.renew, task, fence)


def test_the_answer_to_a_question_outlasts_a_stop(kernel, assistant):
    answer = approved(kernel, assistant, gate.Attempt("ask.owner", "tea"))
    kernel.stop()
    assert kernel[answer].state == "approved"


@pytest.mark.parametrize(
    ("while_stopped", "allowed"),
    [
        (WhileStopped.NOBODY, set()),
        (WhileStopped.OWNER_AND_TERMINAL, {"owner", "terminal"}),
        (WhileStopped.PEOPLE_AND_PLUGINS, {"owner", "terminal", "plugin"}),
        (WhileStopped.ANYONE, {"owner", "terminal", "plugin", "assistant"}),
    ],
)
def test_an_operation_says_to_whom_it_stays_open_after_stop(kernel, assistant, while_stopped, allowed):
    callers = [kernel.owner, kernel.terminal, kernel.enrol("plugin"), assistant]
    kernel.stop()
    for caller in callers:
        if kernel[caller].kind in allowed:
            kernel.ask(caller, authorize, Authority(ANYONE, while_stopped), "task.list")
        else:
            with refused("stopped"):
                kernel.ask(caller, authorize, Authority(ANYONE, while_stopped), "task.list")
