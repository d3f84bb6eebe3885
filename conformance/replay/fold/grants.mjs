// What events do to `grants` and `usage` (state.md).

import { change, changeFrom, create, existing, plus } from "../state.mjs";

const unused = () => ({ count: 0, amount: 0, expires_at: null, state: "unused" });

/** Each budget from the event's grant upwards, with its usage as the charge would leave it. */
export function* budgetsAfterCharge(state, event, amount) {
  // A parent is older than its child (ST-3), so the walk ends.
  for (let id = event.data.grant; id !== null; id = state.grants.get(id).parent) {
    const grant = existing(state.grants, event, id);
    if (grant.max_count === null && grant.max_amount === null) continue;
    const before = state.usage.get(id) ?? unused();
    const usage = {
      count: before.count + 1,
      amount: grant.max_amount === null ? before.amount : plus(before.amount, amount),
      expires_at: before.expires_at ?? plus(event.at, grant.period_ms),
      state: "counting",
    };
    yield { id, grant, usage };
  }
}

function charge(state, event, amount) {
  for (const { id, usage } of budgetsAfterCharge(state, event, amount)) state.usage.set(id, usage);
}

export const GRANT_EFFECTS = {
  "grant.issued": ({ grants }, event) => create(grants, event, { ...event.data, state: "active" }),
  "grant.revoked": ({ grants }, event) => change(grants, event, { state: "revoked" }),
  "grant.expired": ({ grants }, event) => change(grants, event, { state: "expired" }),
  "grant.held": ({ grants }, event) => changeFrom("active", grants, event, { state: "held" }),
  "grant.released": ({ grants }, event) => changeFrom("held", grants, event, { state: "active" }),
  "budget.renewed": ({ usage }, event) => changeFrom("counting", usage, event, unused()),
  "gate.permitted": (state, event) => charge(state, event, event.data.amount),
  "action.requested": (state, event) => charge(state, event, event.data.amount),
  "gate.read"(state, event) {
    if (event.data.outcome !== "discarded") charge(state, event, 0);
  },
};
