from collections import defaultdict


class InMemory:
    """The kernel's state with no store behind it."""

    def __init__(self):
        self._tables = defaultdict(dict)
        self.headers = []

    def get(self, kind, id):
        return self._tables[kind].get(id)

    def where(self, kind, /, **equal):
        return list(self.each(kind, **equal))

    def each(self, kind, /, **equal):
        records = self._tables[kind].values()
        return (record for record in records if all(getattr(record, name) == equal[name] for name in equal))

    def expiring(self, kind, state, now):
        records = self.where(kind, state=state)
        return [record for record in records if record.expires_at is not None and record.expires_at <= now]

    def latest_events(self, subject, type, limit):
        return [each for each in reversed(self.headers) if (each.subject, each.type) == (subject, type)][:limit]

    def latest_times(self, limit):
        return [each.at for each in reversed(self.headers)][:limit]

    def put(self, record):
        self._tables[type(record)][record.id] = record
