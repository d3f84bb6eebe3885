"""A second daemon with nobody set up, to which bundles are brought."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.client import Answer, Caller
from conformance.daemon import Daemon
from conformance.expect import Json, fields, holds
from conformance.replayer import replay
from conformance.world import World, unique_word

PASSPHRASE = "another quiet harbour at dawn"


@dataclass(frozen=True)
class Destination:
    nobody: Caller
    invitation: str

    def restore(self, bundle: Path, **options: Json) -> Answer:
        request = {"path": str(bundle), "invitation": self.invitation, "passphrase": PASSPHRASE, **options}
        return self.nobody.attempt("person.restore", **request)

    def sign_in(self) -> Caller:
        token = self.nobody.call("session.open", passphrase=PASSPHRASE)["token"]
        return self.nobody.bearing(token, "the owner, after an import")

    def refuses(self, refusals: dict[Path, Json]) -> None:
        """Expects each bundle to be refused with its `code` and `event`.

        The replayer must refuse it in the same way, which catches a wrong expectation.
        """
        for (bundle, expected), replayed in zip(refusals.items(), replay(*refusals), strict=True):
            fields(f"the replayer's refusal of {bundle.name}", replayed, **expected)
            cause = replace(self.restore(bundle), request=f"restoring {bundle.name}").refused(expected["code"])["cause"]
            if expected["event"] is not None:
                # A problem has no member for the event, so its number is looked for in the words.
                is_named = re.search(rf"(?<![\w-]){expected['event']}\b", cause)
                holds(f"why {bundle.name} is refused", cause, f"event {expected['event']}", is_named)


@contextmanager
def empty_home(world: World) -> Iterator[Destination]:
    daemon = Daemon(world.daemon.launch, world.folder / unique_word())
    try:
        yield Destination(replace(world.nobody, daemon=daemon), daemon.start()["invitation"])
    finally:
        daemon.kill()
