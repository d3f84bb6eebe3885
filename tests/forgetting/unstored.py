"""The text fields that no plant covers, each under its reason."""

from tests.support.world import PASSPHRASE

MARKER = "<marker>"
_ID = "tsk_00000000000000000000"

# Each request is sent with a marker in place of MARKER. Most are refused, and a refusal goes on record too.
NEVER_STORED = {
    "It names something that exists, and only the id is recorded": [
        ("principal.retoken", {"id": MARKER}),
        ("principal.revoke", {"id": MARKER}),
        ("assistant.show", {"id": MARKER}),
        ("assistant.forget_calls", {"id": MARKER}),
        ("pattern.test", {"tool": "Bash", "assistant": MARKER}),
        ("grant.issue", {"principal": MARKER, "actions": ["spend"]}),
        ("inbox.approve", {"id": MARKER}),
        ("inbox.reject", {"id": MARKER}),
        ("secret.remove", {"name": MARKER}),
        ("card.show", {"id": MARKER}),
        ("card.remove", {"id": MARKER}),
        ("program.deliver", {"card": MARKER, "files": {}}),
        ("program.code", {"id": MARKER}),
        ("program.result", {"id": MARKER}),
        ("person.remove", {"name": MARKER}),
        ("person.readmit", {"name": MARKER}),
        ("share.set", {"person": MARKER, "among": MARKER, "gets": MARKER}),
        ("batch.run", {"steps": [{"operation": MARKER}]}),
        ("calendar.upload", {"replaces": MARKER, "file": ""}),
        ("calendar.add", {"replaces": MARKER, "source": ""}),
        ("calendar.rename", {"id": MARKER, "name": "Plain"}),
        ("calendar.replace", {"id": MARKER}),
        ("calendar.refresh", {"id": MARKER}),
        ("calendar.accept", {"id": MARKER}),
        ("calendar.remove", {"id": MARKER}),
        ("calendar.relist", {"account": MARKER}),
        ("calendar.choose", {"account": MARKER, "calendar": MARKER}),
        ("calendar.sign_out", {"account": MARKER}),
        ("notify.test", {"id": MARKER}),
        ("notify.prefer", {"id": MARKER}),
        ("notify.remove", {"id": MARKER}),
    ],
    "A form sends it, and it is not used": [("calendar.google_setup", {"file": "", "file_name": MARKER})],
    "It is a query": [
        ("memory.recall", {"query": MARKER, "scope": MARKER}),
        ("pattern.test", {"tool": MARKER, "input": {"command": MARKER}, "folder": MARKER, "home": MARKER}),
        ("task.list", {"queue": MARKER}),
        ("task.claim_next", {"queue": MARKER}),
        ("share.gather", {"among": [MARKER], "fields": {"day": MARKER}}),
        ("calendar.brief", {"me": f"{MARKER}@example.org"}),
        ("calendar.week", {"me": f"{MARKER}@example.org"}),
        ("graph.show", {"id": _ID, "trace": MARKER}),
        ("graph.calibrate", {"loop": MARKER}),
        ("ranking.start", {"tag": MARKER}),
    ],
    "It is parsed as a time, a length or a zone, and other text is refused": [
        ("person.choose_zone", {"tz": MARKER}),
        ("person.create", {"tz": MARKER, "invitation": "", "passphrase": ""}),
        *(("task.add", {"title": "Plain", name: MARKER}) for name in ("not_before", "due", "at", "estimate")),
        ("task.amend", {"id": _ID, "not_before": MARKER, "due": MARKER, "at": MARKER, "estimate": MARKER}),
        ("calendar.brief", {"day": MARKER}),
        ("calendar.brief", {"tz": MARKER}),
        ("calendar.week", {"day": MARKER}),
        ("calendar.week", {"tz": MARKER}),
        ("calendar.dismiss", {"day": MARKER, "line": "Plain"}),
        ("calendar.family", {"day": MARKER}),
        ("calendar.shared_busy", {"day": "2026-06-10", "tz": MARKER}),
        ("calendar.shared_titles", {"day": "2026-06-10", "tz": MARKER}),
        ("notify.quiet", {"start": MARKER, "end": MARKER}),
        ("ranking.hours", {"hours": MARKER}),
    ],
    "It is a proof or a key, which is checked and dropped": [
        ("person.create", {"invitation": MARKER, "passphrase": MARKER}),
        ("session.open", {"person": MARKER, "passphrase": MARKER}),
        ("session.open", {"passphrase": PASSPHRASE, "browser_key": MARKER}),
        ("owner.change_passphrase", {"passphrase": MARKER, "new_passphrase": MARKER}),
        ("owner.replace_recovery_code", {"passphrase": MARKER}),
        ("owner.recover", {"person": MARKER, "recovery_code": MARKER, "passphrase": MARKER}),
        ("person.restore", {"path": "/no/bundle", "key": MARKER, "invitation": MARKER, "passphrase": MARKER}),
        ("household.restore", {"path": f"/{MARKER}", "invitation": MARKER, "passphrase": MARKER}),
        ("household.restore", {"path": "/", "passphrase": "", "person": MARKER, "new_passphrase": MARKER}),
        ("ledger.export", {"secrets_to": MARKER}),
        ("ledger.audit", {"checkpoint": {"ledger": _ID, "seq": 1, "hash": "0" * 64, "signature": MARKER}}),
        ("notify.confirm", {"code": MARKER}),
        ("notify.list", {"code": MARKER}),
    ],
}

# No marker is sent through these.
EXEMPT = {
    "Only the household's OAuth client is taken from it, into config.toml, which is nobody's record": [
        "calendar.google_setup: file",
    ],
    "It becomes one short word in an event's header, and headers are never erased": [
        "memory.store: scope",
        "task.add: queue",
        "task.amend: queue",
        "grant.issue: actions",
        "gate.permit: action resource",
        "gate.request: action resource",
        "channel.open: fallback",
        "tool.connect: tools",
        "tool.check: tool",
    ],
    "It must be a host that answers, and is sealed in one secret with fields that are planted": [
        "notify.add_ntfy: server",
        "notify.add_email: server",
    ],
}
