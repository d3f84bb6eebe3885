import itertools

import pytest

from nervous.kernel import dependencies, tasks
from tests.support.kernel import refused


def depend(kernel, task, needs, by=None, confirmed=True):
    wanted = dependencies.DependencyAdded(task=task, needs=needs, confirmed=confirmed)
    return kernel.create(by or kernel.owner, dependencies.add, wanted, "a plan")


def waits_for(kernel, task):
    return dependencies.waits_for(kernel.state, kernel[task])


@pytest.fixture
def prerequisite(kernel):
    return kernel.add_task()


def test_a_task_and_its_subtasks_wait_while_the_prerequisite_is_not_done(kernel, assistant, task, prerequisite):
    depend(kernel, task, prerequisite)
    subtask = kernel.add_task(parent=task)
    kernel.hand_in(assistant, prerequisite)
    for each in (task, subtask):
        with refused("not_ready"):
            kernel.claim(assistant, each)

    kernel.judge(kernel.owner, prerequisite)
    assert waits_for(kernel, subtask) == []

    kernel.judge(kernel.owner, prerequisite, "revise")
    assert waits_for(kernel, subtask) == [prerequisite]


def test_a_cancelled_prerequisite_counts_until_the_dependency_is_withdrawn(kernel, task, prerequisite):
    dependency = depend(kernel, task, prerequisite)
    kernel.do(kernel.owner, tasks.cancel, prerequisite)
    assert waits_for(kernel, task) == [prerequisite]
    kernel.do(kernel.owner, dependencies.change, dependency, "withdraw")
    assert waits_for(kernel, task) == []


def test_only_somebody_who_may_amend_a_task_can_hold_it_back(kernel, assistant, task, prerequisite):
    dependency = depend(kernel, task, prerequisite, by=assistant)
    assert (kernel[dependency].state, waits_for(kernel, task)) == ("unconfirmed", [])
    with refused("owner_only"):
        kernel.do(assistant, dependencies.change, dependency, "confirm")

    kernel.do(kernel.terminal, dependencies.change, dependency, "confirm")

    assert waits_for(kernel, task) == [prerequisite]


@pytest.mark.parametrize(
    ("author", "confirmed", "may_withdraw"),
    [
        ("owner", True, {"owner"}),
        ("creator", True, {"owner", "creator"}),
        ("stranger", False, {"owner", "creator", "stranger"}),
        ("stranger", True, {"owner", "creator"}),
    ],
)
def test_who_may_withdraw_a_dependency(kernel, assistant, other, prerequisite, author, confirmed, may_withdraw):
    people = {"owner": kernel.owner, "creator": assistant, "stranger": other}
    dependency = depend(kernel, kernel.add_task(assistant), prerequisite, by=people[author], confirmed=False)
    if confirmed:
        kernel.do(kernel.owner, dependencies.change, dependency, "confirm")
    for name, actor in people.items():
        if name in may_withdraw:
            assert kernel.ask(actor, dependencies.change, dependency, "withdraw")
        else:
            with refused("owner_only"):
                kernel.ask(actor, dependencies.change, dependency, "withdraw")


def test_a_task_cannot_wait_for_itself_its_parent_or_its_subtask(kernel, task):
    subtask = kernel.add_task(parent=task)
    for waiting, needs in ((task, task), (subtask, task), (task, subtask)):
        with refused("cycle"):
            depend(kernel, waiting, needs)


def test_a_long_way_round_is_still_a_cycle(kernel):
    chain = [kernel.add_task() for _ in range(12)]
    for task, needs in itertools.pairwise(chain):
        depend(kernel, task, needs)
    with refused("cycle"):
        depend(kernel, kernel.add_task(parent=chain[-1]), chain[0])


def test_two_ways_to_one_prerequisite_are_no_cycle(kernel, task, prerequisite):
    between = kernel.add_task(parent=kernel.add_task())
    for waiting, needs in ((task, between), (between, prerequisite), (task, prerequisite)):
        depend(kernel, waiting, needs)
    assert waits_for(kernel, task) == [between, prerequisite]


def test_confirming_cannot_close_a_cycle(kernel, task, prerequisite):
    depend(kernel, task, prerequisite)
    reverse = depend(kernel, prerequisite, task, confirmed=False)
    with refused("cycle"):
        kernel.do(kernel.owner, dependencies.change, reverse, "confirm")
