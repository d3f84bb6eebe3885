"""Signs a checkpoint of each ledger at every tick, and remembers why the last attempt failed."""

from nervous.app.core.person import Person
from nervous.kernel.refusal import Refusal
from nervous.store.database import storage_failure


class _LastAttempt:
    fault: Refusal | None = None


def sign(person: Person) -> None:
    attempt = person.state(_LastAttempt)
    try:
        person.ledger.checkpoint()
        attempt.fault = None
    except Refusal as refusal:
        attempt.fault = refusal
    except OSError as error:
        attempt.fault = storage_failure(error)


def fault(person: Person) -> Refusal | None:
    return person.state(_LastAttempt).fault
