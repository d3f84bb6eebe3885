// events.schema.json, restated so that the replayer needs no file but the bundle.

import { demand, tooNew } from "./refusal.mjs";
import { count, flag, hex, id, listOf, oneOf, orNull, word } from "./shapes.mjs";

const VERSION = 1;
const FORMAT = 2;

export const ORIGINS_BY_RISING_TRUST = ["outside_text", "inferred", "observed", "owner_said"];

const withDefault = (fits, fallback) => Object.assign((value) => fits(value), { fallback });
const optional = (fits) => withDefault(orNull(fits), null);

const WITHOUT_DATA = `
  content.forgotten principal.revoked principal.suspended principal.reinstated
  grant.revoked grant.expired grant.held grant.released budget.renewed
  signin.succeeded signin.ended owner.recovered system.resumed memory.revoked rule.adopted
  task.checklist_item_added task.cancelled task.reopened task.renewed task.checkpointed task.preemption_asked
  task.recheck_asked task.ticked task.restored channel.heartbeat channel.staled channel.closed`;

const WITH_DATA = {
  "ledger.created": { format: count, public_key: hex(64), owner: id },
  "ledger.imported": { public_key: hex(64), signature: hex(128) },
  "system.stopped": { via: oneOf("request", "latch", "import") },
  "signin.failed": { method: oneOf("passphrase", "recovery_code") },
  "principal.enrolled": {
    kind: oneOf("owner", "terminal", "assistant", "verifier", "plugin", "guest", "member"),
    machine: withDefault(oneOf("here", "builtin", "elsewhere"), "here"),
  },
  "principal.keyed": { public_key: hex(64) },
  "request.refused": { operation: word, code: word },
  "grant.issued": {
    principal: id,
    parent: optional(id),
    actions: listOf(word),
    resources: withDefault(listOf(word), ["*"]),
    expires_at: optional(count),
    max_count: optional(count),
    max_amount: optional(count),
    period_ms: optional(count),
  },
  "memory.stored": {
    scope: word,
    origin: oneOf(...ORIGINS_BY_RISING_TRUST),
    parents: withDefault(listOf(id), []),
    channel: optional(id),
    supersedes: optional(id),
    is_rule: withDefault(flag, false),
  },
  "task.added": {
    queue: word,
    parent: orNull(id),
    not_before: orNull(count),
    max_reworks: count,
    checks: count,
    has_criteria: flag,
    travels: flag,
  },
  "task.amended": { queue: word, not_before: orNull(count) },
  "task.claimed": { fence: count, lease_ms: count },
  "task.released": { reason: oneOf("expired", "preempted", "aborted", "stopped", "withdrawn"), lost_ms: count },
  "task.submitted": { outcome: oneOf("completed", "partial", "blocked"), evidence: count },
  "task.checks_ran": { passed: flag },
  "task.judged": {
    verdict: oneOf("pass", "revise", "blocked"),
    move: oneOf("pass", "confirm", "rework", "block"),
    level: optional(oneOf("attested", "checked", "independent")),
    signature: optional(hex(128)),
  },
  "dependency.added": { task: id, needs: id, confirmed: flag },
  "dependency.changed": { move: oneOf("confirm", "withdraw") },
  "gate.read": {
    action: word,
    grant: orNull(id),
    outcome: oneOf("read", "unchanged", "failed", "discarded"),
    cause: optional(word),
    bytes: withDefault(count, 0),
  },
  "gate.permitted": {
    action: word,
    resource: word,
    grant: orNull(id),
    amount: withDefault(count, 0),
    task: optional(id),
  },
  "action.requested": {
    action: word,
    resource: word,
    amount: count,
    task: orNull(id),
    fence: orNull(count),
    is_effect: flag,
    fingerprint: word,
    remind_ms: count,
    started: withDefault(flag, false),
    grant: optional(id),
  },
  "action.moved": {
    move: oneOf(..."approve reject revise withdraw lapse remind use start succeed fail lose".split(" ")),
    valid_ms: optional(count),
  },
  "channel.opened": { probe: orNull(word), fresh_ms: orNull(count), fallback: orNull(word), critical: flag },
};

const FIELDS = new Map([
  ...WITHOUT_DATA.trim().split(/\s+/).map((type) => [type, []]),
  ...Object.entries(WITH_DATA).map(([type, fields]) => [type, Object.entries(fields)]),
]);

/** The header, with just the known fields in its `data`, and defaults for those left out. */
export function kernelEvent(header) {
  const { seq, type, version } = header;
  if (!FIELDS.has(type) || version !== VERSION) throw tooNew(`Event ${seq} is an unknown ${type}, version ${version}.`);
  if (type === "ledger.created" && count(header.data.format) && (header.data.format < 1 || header.data.format > FORMAT)) {
    throw tooNew(`The ledger has format ${header.data.format}, and ${FORMAT} is the latest known.`);
  }
  const data = {};
  for (const [name, fits] of FIELDS.get(type)) {
    data[name] = Object.hasOwn(header.data, name) ? header.data[name] : fits.fallback;
    demand(fits(data[name]), header, `breaks ST-1: its \`${name}\` doesn't fit the schema`);
  }
  return { ...header, data };
}
