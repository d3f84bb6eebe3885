"""Says what is wrong with the plugin or program behind a card, if anything."""

from nervous.app.core.household import Household
from nervous.app.core.person import Person
from nervous.app.features.growth import programs
from nervous.app.features.growth.cards import CardInstance
from nervous.kernel.messages import msg
from nervous.store.snapshot import Snapshot


def fault_of(household: Household, person: Person, snapshot: Snapshot, instance: CardInstance) -> str | None:
    if instance.kind == "plugin":
        broken = household.plugins.faults.get(instance.plugin)
        return broken.cause if broken else person.threads.plugins[instance.plugin].fault()
    latest = programs.latest_run(snapshot, instance)
    return msg("Its last run failed.") if latest and not latest.data["succeeded"] else None
