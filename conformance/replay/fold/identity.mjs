// What events do to `system`, `forgotten`, `attempts`, `principals` and `strikes` (state.md).

import { demand } from "../refusal.mjs";
import { change, changeFrom, create, existing } from "../state.mjs";

const STRIKE_CODES = ["no_grant", "owner_only", "wider_than_parent", "own_work", "request_changed"];
const STRIKE_WINDOW_MS = 600_000;

function clearAttempts(attempts, ...methods) {
  for (const method of methods) attempts.set(method, { failures: 0, failed_at: null });
}

export const IDENTITY_EFFECTS = {
  "ledger.created"({ system }, { subject, data }) {
    Object.assign(system, { ledger: subject, public_key: data.public_key, owner: data.owner, stopped_at: null });
  },
  "ledger.imported": ({ system }, { data }) => (system.public_key = data.public_key),
  "system.stopped": ({ system }, { at }) => (system.stopped_at = at),
  "system.resumed": ({ system }) => (system.stopped_at = null),
  "content.forgotten": ({ forgotten }, { subject, seq }) => forgotten.set(subject, { seq }),

  "signin.failed"({ attempts }, { at, data }) {
    attempts.set(data.method, { failures: (attempts.get(data.method)?.failures ?? 0) + 1, failed_at: at });
  },
  "signin.succeeded": ({ attempts }) => clearAttempts(attempts, "passphrase"),
  "owner.recovered": ({ attempts }) => clearAttempts(attempts, "passphrase", "recovery_code"),

  "principal.enrolled"({ principals }, event) {
    create(principals, event, { ...event.data, state: "active", public_key: null });
  },
  "principal.keyed"({ principals }, event) {
    const principal = existing(principals, event);
    demand(event.actor === event.subject, event, "breaks ST-1: it gives a key to somebody else");
    demand(principal.public_key === null, event, "breaks ST-1: the principal has a key already");
    principal.public_key = event.data.public_key;
  },
  "principal.suspended": ({ principals }, event) => changeFrom("active", principals, event, { state: "suspended" }),
  "principal.revoked": ({ principals }, event) => change(principals, event, { state: "revoked" }),
  "principal.reinstated"({ principals, strikes }, event) {
    changeFrom("suspended", principals, event, { state: "active" });
    strikes.set(event.subject, { count: 0, since: event.at });
  },
  "request.refused"({ strikes }, { actor, at, data }) {
    if (!STRIKE_CODES.includes(data.code)) return;
    const earlier = strikes.get(actor);
    if (earlier?.count > 0 && Math.abs(at - earlier.since) <= STRIKE_WINDOW_MS) earlier.count += 1;
    else strikes.set(actor, { count: 1, since: at });
  },
};
