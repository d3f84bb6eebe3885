"""`nervous notify`."""

from collections.abc import Sequence

import click

from nervous.plugins.notify import api
from nervous.sdk.refusal import Code, Refusal
from nervous.sdk.terminal import Session, local_time, offer_card, read_secret, show, table, with_session

_STATES = {"fresh": "working", "stale": "not proved lately", "failing": "failing", "unconfirmed": "not confirmed yet"}
_BUTTONS = {
    "ready": "has buttons",
    "not_encrypted": "no buttons: use https",
    "guessable_topic": "no buttons: use a longer topic",
    "replies_closed": "no buttons: let everyone write to TOPIC-reply",
}


@click.group()
def notify() -> None:
    """Send the brief, questions and alarms to your phone."""


@notify.command()
@click.argument("address")
@click.option("--name", help="What to call it.")
@with_session
def add(session: Session, address: str, name: str | None) -> None:
    """Add a destination and send it a test. Later ones are fallbacks.

    ADDRESS is an ntfy topic, as https://SERVER/TOPIC, or any address that Apprise takes, such as mailtos://….
    Give - to type or pipe it, which keeps it out of your shell's history.
    """
    offer_card(session, "notify", "Switch it on and add this destination?")
    if address == "-":
        address = read_secret("Address")
    _show_report(session.call_as_owner(api.notify_add, address=address, name=name))


@notify.command("list")
@with_session
def list_destinations(session: Session) -> None:
    """List the destinations in the order in which they are tried, and your choices."""
    answer = session.call(api.notify_list)
    lines = [*_destination_lines(answer["destinations"]), *_choice_lines(answer["choices"])]
    if answer["has_buttons"]:
        lines.append("A request's message with buttons always says what it is about.")
    elif answer["buttons_card"]:
        lines.append("To answer requests from your phone: `nervous approve notify.buttons`.")
    show(answer["destinations"], lines)


@notify.command()
@with_session
def sent(session: Session) -> None:
    """List the latest messages and how they ended, newest first."""
    found = session.call(api.notify_list)["messages"]
    rows = [(local_time(each["at"]), each["about"], each["to"], each["state"], each["result"]) for each in found]
    show(found, table(rows, "Nothing yet."))


@notify.command("test")
@click.argument("id")
@with_session
def send_test(session: Session, id: str) -> None:
    """Send a test to one destination, by its id or name."""
    _show_report(session.call_as_owner(api.notify_test, id=id))


@notify.command()
@with_session
def check(session: Session) -> None:
    """Prove each ntfy destination now, silently. Fails if any destination is not known to work."""
    destinations = session.call(api.notify_check)
    show(destinations, _destination_lines(destinations))
    if any(each["state"] != "fresh" for each in destinations):
        raise SystemExit(1)


@notify.command()
@click.argument("code")
@with_session
def confirm(session: Session, code: str) -> None:
    """Prove a destination with the code from a message that reached it."""
    _show_report(session.call_as_owner(api.notify_confirm, code=code))


@notify.command()
@click.argument("id")
@with_session
def prefer(session: Session, id: str) -> None:
    """Try this destination first."""
    show(session.call_as_owner(api.notify_prefer, id=id), "It is tried first now.")


@notify.command()
@click.argument("id")
@with_session
def remove(session: Session, id: str) -> None:
    """Send nothing more to a destination, and erase its address."""
    show(session.call_as_owner(api.notify_remove, id=id), "Removed.")


@notify.command()
@click.argument("hours")
@click.option("--alarms-wake", is_flag=True, help="Let alarms through all the same.")
@with_session
def quiet(session: Session, hours: str, alarms_wake: bool) -> None:
    """Hold messages during HOURS, such as 22:00-07:00, or give `off`."""
    start, _, end = hours.partition("-")
    if hours != "off" and not (start and end):
        raise Refusal(
            Code.BAD_REQUEST, "Quiet hours need a start and an end.", "Write them like 22:00-07:00, or `off`."
        )
    if hours == "off":
        choices = session.call_as_owner(api.notify_quiet, alarms_wake=alarms_wake)
    else:
        choices = session.call_as_owner(api.notify_quiet, start=start, end=end, alarms_wake=alarms_wake)
    show(choices, _choice_lines(choices))


@notify.command()
@click.argument("choice", type=click.Choice(["show", "hide"]))
@with_session
def content(session: Session, choice: str) -> None:
    """Choose whether messages say what they are about, which a lock screen may show."""
    choices = session.call_as_owner(api.notify_content, show=choice == "show")
    show(choices, _choice_lines(choices))


def _show_report(report: api.DestinationReport) -> None:
    hint = ["To give the code here: `nervous notify confirm CODE`."] if report["awaits_a_code"] else []
    show(report, [*_destination_lines([report]), report["message"], *hint])


def _destination_lines(destinations: Sequence[api.DestinationView]) -> list[str]:
    rows = []
    for each in destinations:
        cause = (each["cause"] or "").replace("_", " ")
        rows.append(
            (each["id"], each["name"], _STATES[each["state"]], cause or _BUTTONS.get(each["buttons"] or "", ""))
        )
    return table(rows, "No destination has been added. Add one with `nervous notify add`.")


def _choice_lines(choices: api.Choices) -> list[str]:
    hours = f"Quiet from {choices['quiet_from']} until {choices['quiet_until']}"
    held = f"{hours}, except for alarms." if choices["alarms_wake"] else f"{hours}."
    return [
        held if choices["quiet_from"] else "No quiet hours.",
        "Messages say what they are about." if choices["show_content"] else "Messages say only that something waits.",
    ]
