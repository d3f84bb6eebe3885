"""A household in use, which notes the fields that each marker was sent in and can say where markers are now."""

import json
import re
from collections import defaultdict

from nervous.app.core.operation_kinds import Command, Download, Query
from nervous.app.dispatch import perform
from nervous.daemon import in_process
from nervous.kernel.header import ID_PATTERN
from nervous.kernel.permissions import DAILY_VIEW, LEDGER_VIEW
from nervous.kernel.refusal import Refusal
from tests.forgetting.fields import operations, plugins, text_fields, values_at
from tests.forgetting.markers import found_in, new_marker

_BEFORE_THE_EVENING_BRIEF = "2026-06-09T17:50+02:00"
# They answer with figures alone, and the replay takes seconds.
_NOT_READ = ("ranking.replay", "graph.calibrate")
# What an operation needs instead of an id.
_ARGUMENTS = {"pattern.test": {"tool": "Bash", "input": {"command": "git push"}}}
# Only a verifier on another machine may call them.
_FOR_A_WITNESS = ("ledger.witness", "ledger.headers")


class Scene:
    def __init__(self, world, folder, fixture):
        self.world, self.folder, self.fixture = world, folder, fixture
        self.markers = []
        self.sent = defaultdict(set)  # markers, by "operation: field"
        self._origins = {}  # the field that each marker was first sent in
        self._ciphertexts = {}  # the markers in each sealed secret that was ever seen
        self._commands = []
        self._key = self.mark()
        world.allow_a_flood()
        world.set_clock(_BEFORE_THE_EVENING_BRIEF)
        world.owner("inbox.approve", id="ranking")
        # Here, so that calls by the helpers in tests/support are noted too.
        self._call = in_process.call
        fixture("monkeypatch").setattr(in_process, "call", self._call_and_note)
        fixture("monkeypatch").setattr(in_process, "perform", self._perform_with_a_key)

    def mark(self):
        self.markers.append(new_marker())
        return self.markers[-1]

    def marked(self, fields):
        """A marker of its own for each of these fields."""
        return {name: self.mark() for name in fields.split()}

    def owner(self, operation, /, **arguments):
        return self.world.owner(operation, **arguments)

    def logged(self, event_type):
        """The ids under which the log shows these events, for an operation that answers with none."""
        return list(dict.fromkeys(event["subject"] for event in self.world.events(event_type)))

    def _call_and_note(self, household, name, arguments, *credentials):
        for field in sorted(text_fields(operations()[name].request)):
            if markers := found_in(json.dumps(values_at(arguments, field)).encode(), self.markers):
                self.sent[f"{name}: {field}"] |= markers
                self._origins = dict.fromkeys(markers, f"{name}: {field}") | self._origins
        return self._call(household, name, arguments, *credentials)

    def _perform_with_a_key(self, caller, operation, request):
        key = f"{self._key} {len(self._commands)}"
        answer = perform(caller, operation, request, key)
        if isinstance(operation, Command):
            self._commands.append((caller, operation, request, key))
        return answer

    def retry_commands(self):
        """Sends each command again under its idempotency key, and gives the answers by operation."""
        answers = defaultdict(bytes)
        for caller, operation, request, key in self._commands:
            if caller.person in self.world.household.people.values():
                answers[f"a retry of {operation.name}"] += repr(perform(caller, operation, request, key)).encode()
        return answers

    def read_everything(self, ids):
        """The answer of each operation that only reads, by its name. One that takes an id is asked about each."""
        answers = defaultdict(bytes)
        # A refusal may repeat what it was asked, so a name that stands for an id is left out.
        ids = [id for id in ids if re.fullmatch(ID_PATTERN, id)]
        for operation in _reading_operations():
            required = [name for name, field in operation.request.model_fields.items() if field.is_required()]
            requests = [{"id": id} for id in ids] if required else [{}]
            for arguments in [_ARGUMENTS[operation.name]] if operation.name in _ARGUMENTS else requests:
                try:
                    answer = self.owner(operation.name, **arguments)
                except Refusal as refusal:
                    # An id may be of another kind, or gone. A list must always work.
                    if refusal.code == "internal" or not (required or refusal.code == "card_not_approved"):
                        raise
                    answer = refusal.cause
                is_file = isinstance(operation, Download)
                answers[operation.name] += b"".join(answer) if is_file else json.dumps(answer).encode()
        return answers

    def in_files(self):
        """The markers in each file under the home. A sealed secret counts as the markers that it holds."""
        self.note_secrets()
        home, found = self.world.home.path, {}
        for path in home.rglob("*"):
            name = str(path.relative_to(home))
            data = path.read_bytes() if path.is_file() else b""
            sealed = (markers for ciphertext, markers in self._ciphertexts.items() if ciphertext in data)
            found[name] = found_in(data, self.markers).union(found_in(name.encode(), self.markers), *sealed)
        return found

    def note_secrets(self):
        """Remembers what the vault holds now, so that its ciphertext is still recognised once it is replaced."""
        for person in self.world.household.people.values():
            with person.ledger.snapshot() as snapshot:
                secrets = snapshot.connection.execute("SELECT subject, sealed FROM vault").fetchall()
            for subject, sealed in secrets:
                self._ciphertexts[sealed] = found_in(person.runtime.unseal(subject, sealed).encode(), self.markers)

    def describe(self, found):
        """A line for each place that holds a marker, with the fields that the markers came through."""
        lines = []
        for place, markers in found.items():
            if origins := {self._origins.get(marker, "text from outside") for marker in markers}:
                lines.append(f"{place} holds {', '.join(sorted(origins))}")
        return lines


def _reading_operations():
    behind_pages = {page.operation for plugin in plugins() for page in plugin.pages}
    for name, operation in operations().items():
        only_reads = isinstance(operation, Query | Download) or operation.authority.needs in (DAILY_VIEW, LEDGER_VIEW)
        if (only_reads or name in behind_pages) and name not in (*_NOT_READ, *_FOR_A_WITNESS):
            yield operation
