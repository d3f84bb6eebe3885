// What events do to `actions` (state.md).

import { demand } from "../refusal.mjs";
import { create, existing, plus } from "../state.mjs";

const WEEK_MS = 604_800_000;
// Even one millisecond has passed a week by then, and further doubling would overflow.
const MOST_DOUBLINGS = 30;

const MOVES = {
  asked: {
    approve: "approved",
    reject: "rejected",
    revise: "rejected",
    remind: "asked",
    withdraw: "withdrawn",
    lose: "unknown",
  },
  approved: { use: "used", start: "started", lapse: "asked", reject: "rejected", withdraw: "withdrawn" },
  started: { succeed: "succeeded", fail: "failed", lose: "unknown" },
  unknown: { succeed: "succeeded", fail: "failed" },
};

const untilReminder = (action) => Math.min(action.remind_ms * 2 ** Math.min(action.reminders, MOST_DOUBLINGS), WEEK_MS);

export const ACTION_EFFECTS = {
  "action.requested"({ actions }, event) {
    const { started, grant, ...given } = event.data;
    create(actions, event, {
      seq: event.seq,
      principal: event.actor,
      ...given,
      state: started ? "started" : "asked",
      changed_at: event.at,
      expires_at: started ? null : plus(event.at, given.remind_ms),
      reminders: 0,
    });
  },
  "action.moved"({ actions }, event) {
    const { move, valid_ms } = event.data;
    const action = existing(actions, event);
    const state = MOVES[action.state]?.[move];
    demand(state, event, `breaks ST-1: a request that is ${action.state} has no move \`${move}\``);
    if (move === "remind") action.reminders += 1;
    const expires_at = plus(event.at, state === "asked" ? untilReminder(action) : valid_ms);
    Object.assign(action, { state, changed_at: event.at, expires_at });
  },
};
