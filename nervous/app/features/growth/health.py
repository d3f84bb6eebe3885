"""Whether a capability is healthy."""

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.features.growth import programs
from nervous.app.features.growth.cards import Standing
from nervous.store.snapshot import Snapshot


def fault_of(household: Household, person: Person, snapshot: Snapshot, standing: Standing) -> str | None:
    if standing.kind == "plugin":
        broken = household.catalog.faults.get(standing.plugin)
        return broken.cause if broken else person.wards[standing.plugin].fault()
    latest = programs.latest_run(snapshot, standing)
    return "Its last run failed." if latest and not latest.data["succeeded"] else None
