"""The text that an operation stores is checked for secrets in one place, so no operation needs a check of its own."""

import pytest

from tests.support.world import files_holding, refused

SECRET = "plum-tree-4711"


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("principal.enrol", {"name": SECRET}),
        ("tool.connect", {"name": SECRET, "tools": []}),
        ("tool.connect", {"name": "codex", "tools": ["Bash", SECRET]}),
        ("process.begin", {"name": "sh", "assistant": SECRET}),
        ("grant.issue", {"principal": SECRET, "actions": ["spend"]}),
        ("task.claim_next", {"queue": SECRET}),
        ("program.deliver", {"files": {}, "card": SECRET}),
        ("batch.run", {"steps": [{"operation": "task.claim_next", "request": {"queue": SECRET}}]}),
        ("person.rename", {"name": SECRET}),
        ("person.invite", {"name": SECRET}),
        ("person.import", {"name": SECRET, "path": "/absent.zip"}),
        ("channel.open", {"name": SECRET}),
        ("channel.open", {"name": "mail", "fallback": SECRET}),
        ("secret.set", {"name": SECRET, "value": "another-value"}),
    ],
)
def test_a_secret_in_a_text_field_is_refused_and_stored_nowhere(world, operation, fields):
    world.owner("secret.set", name="door", value=SECRET)

    with refused("secret_refused") as caught:
        world.owner(operation, **fields)

    assert SECRET not in str(caught.value)
    assert files_holding(world.home.path, SECRET) == []


def test_a_name_that_became_a_secret_later_can_still_be_removed(world):
    world.owner("person.invite", name=SECRET)
    world.owner("secret.set", name=SECRET, value="another-value")
    world.owner("secret.set", name="door", value=SECRET)

    world.owner("person.remove", name=SECRET)
    world.owner("secret.remove", name=SECRET)

    assert [each["standing"] for each in world.owner("person.list")] == ["administrator"]
    assert [each["name"] for each in world.owner("secret.list")] == ["door"]


def test_a_procedure_may_be_given_a_secret_that_it_does_not_store_as_text(world):
    world.owner("secret.set", name="door", value=SECRET)

    world.owner("secret.set", name="gate", value=SECRET)
    world.owner("pattern.test", tool="Bash", input={"command": f"echo {SECRET}"})

    assert files_holding(world.home.path, SECRET) == []
