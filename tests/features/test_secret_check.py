"""Every command's text is checked for secrets in one place, so no command needs a check of its own."""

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
    ],
)
def test_a_secret_in_a_text_field_is_refused_and_stored_nowhere(world, operation, fields):
    world.owner("secret.set", name="door", value=SECRET)

    with refused("secret_refused") as caught:
        world.owner(operation, **fields)

    assert SECRET not in str(caught.value)
    assert files_holding(world.home.path, SECRET) == []
