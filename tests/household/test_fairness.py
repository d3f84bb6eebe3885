import threading

from nervous.app.core import passwords
from tests.support.household import THEIR_PASSPHRASE
from tests.support.world import PASSPHRASE


def test_one_persons_many_passphrase_checks_do_not_delay_anothers(world, ann, monkeypatch):
    checked, all_are_waiting = [], threading.Event()
    matches = passwords.passphrase_matches

    def noting(passphrase, stored):
        if passphrase == THEIR_PASSPHRASE:
            assert all_are_waiting.wait(30)
        checked.append(passphrase)
        return matches(passphrase, stored)

    monkeypatch.setattr(passwords, "passphrase_matches", noting)
    hers = [world.household.caller_with_passphrase(THEIR_PASSPHRASE, name) for name in ["Ann", "ann", ann.person] * 14]
    try:
        world.household.caller_with_passphrase(PASSPHRASE).result(30)
    finally:
        all_are_waiting.set()
    assert all(each.result(30).person.id == ann.person for each in hers)
    assert checked.index(PASSPHRASE) == 0
