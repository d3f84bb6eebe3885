"""One life: a daemon, its clock, the servers around it, the model, and what every step needs to act on them."""

import signal
from collections import deque
from datetime import UTC, datetime
from functools import partial

from tests.simulation.daemon import Daemon, Died
from tests.simulation.model import Actor
from tests.simulation.observer import Observer
from tests.simulation.registry import LISTENERS, Skip, expect

ADMINISTRATOR = "admin"
_FIRST_MOMENT = int(datetime(2030, 3, 4, 9, tzinfo=UTC).timestamp())
_CALLS_KEPT = 25


class World:
    def __init__(self, folder, random, situations):
        self.folder, self.random = folder, random
        self.daemon = Daemon(folder)
        self.people = {}
        self.observer = Observer(self.daemon, self.people)
        self.calls = deque(maxlen=_CALLS_KEPT)
        # The true time in seconds, and how far the daemon's clock is from it.
        self.now, self.clock_error = _FIRST_MOMENT, 0
        self._situations = situations
        self._servers, self._features = {}, {}
        self.pass_time(0)

    def close(self):
        self.daemon.close()
        for server in self._servers.values():
            server.close()

    # Choosing

    @property
    def administrator(self):
        return self.people[ADMINISTRATOR]

    def pick(self, choices):
        choices = list(choices)
        if not choices:
            raise Skip
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def anybody(self):
        return self.pick(self.people.values())

    def member(self):
        return self.pick(each for each in self.people.values() if each is not self.administrator)

    def running(self):
        """A person who is not stopped."""
        return self.pick(each for each in self.people.values() if not each.is_stopped)

    def running_administrator(self):
        if self.administrator.is_stopped:
            raise Skip
        return self.administrator

    # The model

    def of(self, kind):
        """A feature's own state that belongs to no person, and that no restore takes back."""
        if kind not in self._features:
            self._features[kind] = kind()
        return self._features[kind]

    def marker(self, person, what, readers=None):
        """The owner may always read it. With `readers`, only they may too."""
        return self.observer.new_marker(self.random, person.name, what, None if readers is None else set(readers))

    def forgot(self, person, markers):
        person.forgotten.update(markers)
        self.observer.check_files()

    def server(self, person, kind):
        if (person.name, kind) not in self._servers:
            report = partial(self.observer.note_arrival, Actor(person.name, kind.reader))
            self._servers[person.name, kind] = kind(report)
        return self._servers[person.name, kind]

    def reached(self, situation):
        if situation not in self._situations:
            raise ValueError(f"No step declares that it reaches “{situation}”.")
        self._situations[situation] += 1

    def emit(self, event, *arguments):
        for listener in LISTENERS[event]:
            listener(self, *arguments)

    # Calling

    def attempt(self, actor, operation, /, **arguments):
        """Gives the answer, which may be a refusal. With no actor, the call carries no credential."""
        self.calls.append(f"{actor or 'nobody'}: {operation} {str(arguments)[:200]}")
        answer = self.daemon.post(operation, actor and actor.token, arguments)
        self.calls[-1] += f" -> {answer.code or answer.raw[:80]}"
        self.observer.check_answer(actor, operation, answer)
        return answer

    def call(self, actor, operation, /, **arguments):
        answer = self.attempt(actor, operation, **arguments)
        expect(answer.code is None, f"{operation} should work, but was refused as {answer.code}.", answer.raw)
        return answer.body

    def refused(self, codes, actor, operation, /, **arguments):
        answer = self.attempt(actor, operation, **arguments)
        expect(answer.code in codes, f"{operation} should be refused as {' or '.join(codes)}.", answer.raw)
        return answer.body

    def sign_in(self, person):
        session = self.call(None, "session.open", person=person.name, passphrase=person.passphrase)
        person.owner.token = session["token"]

    def command(self, *arguments, **variables):
        self.calls.append(f"$ nervous {' '.join(map(str, arguments))}")
        status, printed = self.daemon.command(*arguments, **variables)
        expect(status == 0, f"`nervous {arguments[0]}` should work.", printed)
        return printed

    # Time

    def pass_time(self, seconds):
        self.now += seconds
        self.daemon.clock.value = (self.now + self.clock_error) * 1000

    def set_clock_error(self, seconds):
        self.calls.append(f"(the clock is off by {seconds} s)")
        self.clock_error = seconds
        self.pass_time(0)

    def settle(self):
        self.daemon.order("settle")

    def tick(self):
        self.calls.append("(tick)")
        self.daemon.order("tick")
        self.emit("tick")

    # The daemon's process

    def kill(self, how=signal.SIGKILL):
        self.calls.append(f"({how.name})")
        self.daemon.end(how)

    def start(self):
        self.calls.append("(start)")
        self.daemon.start()
        self.settle()

    def killed_during(self, action, within_writes):
        """Kills the daemon at one of its next writes, and starts it again. Says whether `action` was cut short."""
        self.daemon.order("crash_at", self.random.randint(1, within_writes))
        try:
            action()
        except Died:
            was_cut_short = True
        else:
            was_cut_short = False
        self.kill()
        self.start()
        return was_cut_short

    def review(self):
        for person in self.people.values():
            self.emit("review", person)
        self.observer.check_files()
