import pytest

from nervous.kernel import leases, permissions, tasks
from nervous.kernel.durations import HOUR_MS, MINUTE_MS
from tests.support.kernel import refused, types


def test_a_task_has_one_claimant_at_a_time(kernel, assistant, other, task):
    kernel.claim(assistant, task)
    for actor in (assistant, other):
        with refused("already_claimed"):
            kernel.claim(actor, task)


def test_claiming_needs_a_grant_to_work(kernel, task):
    with refused("no_grant"):
        kernel.claim(kernel.enrol("verifier", permissions.VERIFIER), task)


def test_each_claim_has_the_next_fence_and_makes_the_last_one_stale(kernel, assistant, task):
    first = kernel.claim(assistant, task)
    kernel.do(assistant, leases.abort, task, first, "Nothing")
    assert (first, kernel.claim(assistant, task)) == (1, 2)
    with refused("stale_fence"):
        kernel.do(assistant, leases.renew, task, first)


def test_only_the_holder_acts_on_a_lease(kernel, assistant, other, task):
    fence = kernel.claim(assistant, task)
    for step, *arguments in ([leases.renew], [leases.checkpoint, {}], [leases.abort, "Nothing"]):
        with refused("stale_fence"):
            kernel.do(other, step, task, fence, *arguments)


def test_a_lease_that_ran_out_is_not_revived_by_setting_the_clock_back(kernel, assistant, task):
    fence = kernel.claim(assistant, task)
    (released,) = kernel.advance(2 * HOUR_MS)
    kernel.advance(-2 * HOUR_MS)

    assert released.data == {"reason": "expired", "lost_ms": HOUR_MS}
    with refused("stale_fence"):
        kernel.do(assistant, leases.renew, task, fence)


def test_a_lease_is_stale_after_its_time_even_before_that_is_recorded(kernel, assistant, task):
    fence = kernel.claim(assistant, task)
    kernel.now += HOUR_MS
    with refused("stale_fence"):
        kernel.do(assistant, leases.renew, task, fence)


@pytest.mark.parametrize(
    ("step", "arguments", "minutes_lost"),
    [(leases.renew, [], 80), (leases.checkpoint, [{}], 30)],
    ids=["renew", "save"],
)
def test_both_extend_a_lease_but_only_a_checkpoint_saves_work(kernel, assistant, task, step, arguments, minutes_lost):
    fence = kernel.claim(assistant, task)
    kernel.advance(50 * MINUTE_MS)
    kernel.do(assistant, step, task, fence, *arguments)
    kernel.advance(30 * MINUTE_MS)

    (aborted,) = kernel.do(kernel.owner, leases.abort, task, None, "Some of it")

    assert aborted.data == {"reason": "aborted", "lost_ms": minutes_lost * MINUTE_MS}


def test_preemption_takes_effect_at_the_next_checkpoint(kernel, assistant, other, task):
    fence = kernel.claim(assistant, task)
    with refused("no_grant"):
        kernel.do(other, leases.preempt, task)
    kernel.do(kernel.owner, leases.preempt, task)
    with refused("checkpoint_wanted"):
        kernel.do(assistant, leases.renew, task, fence)

    saving = kernel.do(assistant, leases.checkpoint, task, fence, {})

    assert types(saving) == ["task.checkpointed", "task.released"]
    assert (kernel[task].state, kernel[task].is_preempted) == ("open", False)


def test_neither_a_task_nor_its_subtask_is_claimed_before_its_start_time(kernel, assistant):
    parent = kernel.add_task(not_before=kernel.now + HOUR_MS)
    subtask = kernel.add_task(parent=parent)
    for each in (parent, subtask):
        with refused("not_ready"):
            kernel.claim(assistant, each)
    kernel.advance(HOUR_MS)
    assert kernel.claim(assistant, subtask) == 1


def test_claim_next_takes_the_oldest_ready_task_and_passes_over_a_parent_that_waits(kernel, assistant):
    kernel.add_task(not_before=kernel.now + HOUR_MS)
    subtask = kernel.add_task(parent=kernel.add_task())
    last = kernel.add_task()

    def claim_next():
        open_tasks = kernel.state.where(tasks.Task, state="open")
        return [each.subject for each in kernel.do(assistant, leases.claim_next, "main", open_tasks, HOUR_MS)]

    assert [claim_next() for _ in range(3)] == [[subtask], [last], []]
