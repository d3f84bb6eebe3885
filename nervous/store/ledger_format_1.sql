-- Format 1 of a person's ledger file. Released homes were made by it, so it never changes.

-- What must be kept. `subject` and `stream` repeat the header so that it can be found.
CREATE TABLE events (seq INTEGER PRIMARY KEY, header BLOB NOT NULL, subject TEXT NOT NULL, stream TEXT);
CREATE INDEX events_by_subject ON events (subject);
CREATE INDEX events_by_stream ON events (stream) WHERE stream IS NOT NULL;
CREATE TABLE content (seq INTEGER PRIMARY KEY, salt BLOB NOT NULL, body BLOB NOT NULL);
CREATE TABLE credentials (
    digest TEXT PRIMARY KEY, kind TEXT NOT NULL, principal TEXT NOT NULL, expires_at INTEGER
) WITHOUT ROWID;
CREATE TABLE vault (subject TEXT PRIMARY KEY, sealed BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE receipts (
    key TEXT PRIMARY KEY, subject TEXT, request TEXT, answer TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX receipts_by_subject ON receipts (subject);

-- One table for each kind of kernel record. All can be rebuilt from the headers.
CREATE TABLE system (id TEXT PRIMARY KEY, ledger TEXT, public_key TEXT, owner TEXT, stopped_at INTEGER);
CREATE TABLE forgotten (id TEXT PRIMARY KEY, seq INTEGER);
CREATE TABLE attempts (id TEXT PRIMARY KEY, failures INTEGER, failed_at INTEGER);
CREATE TABLE principals (id TEXT PRIMARY KEY, kind TEXT, machine TEXT, state TEXT, public_key TEXT);
CREATE TABLE strikes (id TEXT PRIMARY KEY, count INTEGER, since INTEGER);
CREATE TABLE grants (
    id TEXT PRIMARY KEY, principal TEXT, parent TEXT, actions TEXT, resources TEXT, expires_at INTEGER,
    max_count INTEGER, max_amount INTEGER, period_ms INTEGER, state TEXT
);
CREATE INDEX grants_by_principal ON grants (principal, state);
CREATE INDEX grants_by_parent ON grants (parent, state);
CREATE INDEX grants_by_expiry ON grants (state, expires_at);
CREATE TABLE channels (
    id TEXT PRIMARY KEY, probe TEXT, fresh_ms INTEGER, fallback TEXT, critical INTEGER, state TEXT,
    proved_at INTEGER, expires_at INTEGER, tried_at INTEGER, failures INTEGER, cause TEXT, heartbeat_at INTEGER
);
CREATE TABLE usage (id TEXT PRIMARY KEY, count INTEGER, amount INTEGER, expires_at INTEGER, state TEXT);
CREATE INDEX usage_by_expiry ON usage (state, expires_at);
CREATE TABLE actions (
    id TEXT PRIMARY KEY, seq INTEGER, principal TEXT, action TEXT, resource TEXT, amount INTEGER, task TEXT,
    fence INTEGER, is_effect INTEGER, fingerprint TEXT, remind_ms INTEGER, state TEXT, changed_at INTEGER,
    expires_at INTEGER, reminders INTEGER
);
CREATE INDEX actions_by_state ON actions (state, expires_at);
CREATE INDEX actions_by_fingerprint ON actions (fingerprint);
CREATE TABLE tasks (
    id TEXT PRIMARY KEY, seq INTEGER, added_at INTEGER, moved_at INTEGER, described INTEGER, creator TEXT,
    queue TEXT, parent TEXT, not_before INTEGER, max_reworks INTEGER,
    checks INTEGER, has_criteria INTEGER, travels INTEGER, state TEXT, holder TEXT, fence INTEGER, lease_ms INTEGER,
    expires_at INTEGER, safe_since INTEGER, is_preempted INTEGER, workers TEXT, submission INTEGER, outcome TEXT,
    evidence INTEGER, checks_due INTEGER, checks_passed INTEGER, reworks INTEGER, level TEXT
);
CREATE INDEX tasks_by_state ON tasks (state);
CREATE INDEX tasks_waiting ON tasks (queue, state) WHERE state = 'open';
CREATE INDEX tasks_by_parent ON tasks (parent) WHERE parent IS NOT NULL;
CREATE INDEX tasks_to_check ON tasks (checks_due) WHERE checks_due IS NOT NULL;
CREATE TABLE dependencies (id TEXT PRIMARY KEY, seq INTEGER, author TEXT, task TEXT, needs TEXT, state TEXT);
CREATE INDEX dependencies_unconfirmed ON dependencies (state) WHERE state = 'unconfirmed';
CREATE INDEX dependencies_by_task ON dependencies (task, state);
CREATE INDEX dependencies_by_prerequisite ON dependencies (needs, state);
CREATE TABLE memories (
    id TEXT PRIMARY KEY, seq INTEGER, at INTEGER, author TEXT, scope TEXT, origin TEXT, trust TEXT, parents TEXT,
    channel TEXT, supersedes TEXT, rule TEXT, state TEXT, superseded_by TEXT, rule_seq INTEGER
);
CREATE UNIQUE INDEX memories_by_seq ON memories (seq);
CREATE INDEX memories_that_are_rules ON memories (rule, state) WHERE rule IS NOT NULL;
CREATE TABLE derivations (id TEXT PRIMARY KEY, parent TEXT, child TEXT);
CREATE INDEX derivations_by_parent ON derivations (parent);

-- Derived from memories' content. Both are keyed by the event that stored the memory.
CREATE VIRTUAL TABLE memory_words USING fts5 (words, tokenize = "porter unicode61 categories 'L* N* Co M* So'");
CREATE TABLE memory_texts (seq INTEGER PRIMARY KEY, digest BLOB NOT NULL);
CREATE INDEX memory_texts_by_digest ON memory_texts (digest);
