"""Proves a connected program's gate again when its settings, or the program itself, have changed."""

from functools import partial

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.features.assistants import hook_settings, proofs
from nervous.app.features.assistants.proofs import Outcome, Proof
from nervous.connect import proving
from nervous.store.home import Home
from nervous.system.processes import AbortSignals

# A trial may have failed only because the machine was busy, and a missing program may have been installed since.
_RETRY_MS = 3_600_000


def renew_if_due(household: Household) -> None:
    """Starts the trials in the background. Programs are connected to the administrator, whose Stop ends a trial."""
    person = household.people.get(household.id_of(None) or "")
    if person is None or person.ledger.is_stopped():
        return
    for installation in hook_settings.load_all(household.home):
        # Without an earlier proof, the daemon doesn't know the environment in which the person runs the program.
        proof = proofs.load(household.home, installation.program)
        if proof and _is_due(proof, person.ledger.clock()):
            renew = partial(_renew, household.home, person, installation.program, proof)
            person.threads.background.start(f"prove {installation.program}", renew, again=False)


def _is_due(proof: Proof, now: int) -> bool:
    is_undecided = proof.outcome in (Outcome.FAILED, Outcome.NOT_TRIED)
    return proof.changed_file() is not None or (is_undecided and now - proof.at > _RETRY_MS)


def _renew(home: Home, person: Person, program: str, earlier: Proof) -> None:
    abort = AbortSignals(person.ledger.latch, person.runtime.closing)
    proof = proving.prove(program, person.ledger.clock(), earlier.environment, abort)
    # Meanwhile `connect` or `doctor` may have stored a newer proof, or `disconnect` may have removed it.
    if not abort.is_set() and proofs.load(home, program) == earlier:
        proofs.save(home, program, proof)
