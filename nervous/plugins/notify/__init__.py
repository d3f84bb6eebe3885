"""Sends the brief, questions and alarms to a person's phone.

On each tick, `delivery.py` picks the notices that are due and a destination for them. `compose.py` writes the
notification, and `sending.py` sends it as an effect, through `ntfy.py` or `apprise_client.py`. `health.py` keeps track
of which destinations work. Behind the card in `buttons_card.py`, a request's notification has buttons, and
`listening.py` reads the taps on them. docs/notifications.md is the manual.
"""
