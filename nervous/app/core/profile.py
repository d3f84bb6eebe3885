"""A person's time zone and language. They are stored as erasable content, since a zone says where somebody lives."""

from nervous.kernel.events import Draft, as_content
from nervous.kernel.messages import msg
from nervous.sdk.zones import checked_zone, machine_zone
from nervous.store.snapshot import Snapshot

ZONE_CHOSEN = "app.profile.zone_chosen"
LANGUAGE_CHOSEN = "app.language.chosen"
EVENTS = {
    LANGUAGE_CHOSEN: msg("The language was set."),
    ZONE_CHOSEN: msg("The time zone was set."),
}


def zone_of(snapshot: Snapshot) -> str:
    latest = snapshot.latest(stream="app.profile")
    zone: str | None = snapshot.fields(latest.seq).get("tz") if latest else None
    return zone or machine_zone()


def choose_zone(person: str, zone: str) -> Draft:
    return Draft(ZONE_CHOSEN, person, {}, as_content({"tz": checked_zone(zone)}))


def locale_of(snapshot: Snapshot) -> str | None:
    """Returns the chosen language, or None to follow the browser's."""
    latest = snapshot.latest(stream="app.language")
    return snapshot.fields(latest.seq).get("locale") if latest else None


def choose_locale(person: str, locale: str | None) -> Draft:
    return Draft(LANGUAGE_CHOSEN, person, {}, as_content({"locale": locale}))
