"""A seeded simulation of the whole daemon, watched from outside. Run it with `python -m tests.simulation`.

A run is a series of lives. Each life has a new home, a real daemon and a random generator of its own, so it can be
replayed alone. Each step acts as a person or an assistant would, and waits until the daemon is idle again.

Simulated are the clock, the moments at which the daemon ticks, the cost of hashing a passphrase, and the servers
that it talks to. Only launcher.py imports the product, and it runs in the daemon's process.

To add a feature, add a file to features/: steps with `@step`, and checks with `@on`. Put a marker from
`world.marker` into every text, and the observer will follow it through answers, files and servers.
"""
