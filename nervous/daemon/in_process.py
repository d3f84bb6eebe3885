"""Runs an operation in the calling process. The command line does this when no daemon is running."""

import json
from collections.abc import Mapping
from typing import Any

from nervous.app.core.household import Household
from nervous.app.core.operation_kinds import Download, PublicOperation
from nervous.app.dispatch import find_operation, perform
from nervous.system.errors import as_refusal


def call(
    household: Household,
    name: str,
    arguments: Mapping[str, object],
    token: str | None,
    passphrase: str | None,
    person: str = "",
) -> Any:
    # The request and the answer both pass through JSON, so that the call behaves as it does over HTTP.
    payload = json.dumps(arguments).encode()
    try:
        operation = household.operations.get(name)
        if isinstance(operation, PublicOperation):
            answer = operation.run(household, operation.parse(payload))
        else:
            if passphrase is None:
                caller = household.caller_with_token(token or "")
            else:
                caller = household.caller_with_passphrase(passphrase, person).result()
            operation = find_operation(caller, name)
            answer = perform(caller, operation, operation.parse(payload))
            caller.person.threads.wait_for_background_tasks()
    except Exception as error:
        raise as_refusal(error, name) from None
    return answer.chunks if isinstance(operation, Download) else operation.response.dump_python(answer, mode="json")
