// What events do to `tasks` and `dependencies` (state.md).

import { demand } from "../refusal.mjs";
import { change, create, existing, plus } from "../state.mjs";

const VERDICT_MOVES = {
  pass: { from: ["submitted"], to: "done" },
  confirm: { from: ["done"], to: "done" },
  rework: { from: ["submitted", "done"], to: "open" },
  block: { from: ["submitted", "done"], to: "blocked" },
};
const DEPENDENCY_MOVES = {
  confirm: { from: ["unconfirmed"], to: "confirmed" },
  withdraw: { from: ["unconfirmed", "confirmed"], to: "withdrawn" },
};
const UNCLAIMED = { holder: null, expires_at: null, level: null, checks_due: null, is_preempted: false };

function move(tasks, event, from, to) {
  const task = existing(tasks, event);
  demand(from.includes(task.state), event, `breaks ST-1: a task that is ${task.state} has no such move`);
  return Object.assign(task, to === "claimed" ? {} : UNCLAIMED, { state: to, moved_at: event.at });
}

function renew(tasks, event) {
  const task = move(tasks, event, ["claimed"], "claimed");
  task.expires_at = plus(event.at, task.lease_ms);
  return task;
}

export const TASK_EFFECTS = {
  "task.added"({ tasks }, event) {
    create(tasks, event, {
      seq: event.seq,
      described: event.seq,
      added_at: event.at,
      moved_at: event.at,
      creator: event.actor,
      ...event.data,
      state: "open",
      ...UNCLAIMED,
      lease_ms: null,
      safe_since: null,
      submission: null,
      outcome: null,
      fence: 0,
      evidence: 0,
      reworks: 0,
      checks_passed: false,
      workers: [],
    });
  },
  "task.claimed"({ tasks }, event) {
    const { actor, at, data } = event;
    const task = move(tasks, event, ["open"], "claimed");
    Object.assign(task, data, { holder: actor, expires_at: plus(at, data.lease_ms), safe_since: at });
    if (!task.workers.includes(actor)) task.workers.push(actor);
  },
  "task.renewed": ({ tasks }, event) => renew(tasks, event),
  "task.checkpointed"({ tasks }, event) {
    renew(tasks, event).safe_since = event.at;
  },
  "task.preemption_asked"({ tasks }, event) {
    move(tasks, event, ["claimed"], "claimed").is_preempted = true;
  },
  "task.released": ({ tasks }, event) => move(tasks, event, ["claimed"], "open"),
  "task.submitted"({ tasks }, event) {
    const task = move(tasks, event, ["claimed"], event.data.outcome === "blocked" ? "blocked" : "submitted");
    Object.assign(task, event.data, { submission: event.seq, checks_passed: false });
    if (task.state === "submitted" && task.checks !== 0) task.checks_due = event.seq;
  },
  "task.judged"({ tasks }, event) {
    const { from, to } = VERDICT_MOVES[event.data.move];
    const task = move(tasks, event, from, to);
    task.level = event.data.level;
    if (event.data.move === "rework") task.reworks += 1;
  },
  "task.ticked"({ tasks }, event) {
    move(tasks, event, ["open", "claimed", "submitted"], "done").level = "attested";
  },
  "task.reopened"({ tasks }, event) {
    move(tasks, event, ["blocked"], "open").reworks = 0;
  },
  "task.restored"({ tasks }, event) {
    const { state, level } = existing(tasks, event);
    demand(state !== "done" || level === "attested", event, "breaks ST-6: verified work is restored");
    move(tasks, event, ["done", "cancelled"], "open");
  },
  "task.cancelled"({ tasks }, event) {
    move(tasks, event, ["open", "claimed", "submitted", "blocked"], "cancelled");
  },

  "task.amended": ({ tasks }, event) => change(tasks, event, { ...event.data, described: event.seq }),
  "task.checklist_item_added": ({ tasks }, event) => change(tasks, event, { has_criteria: true }),
  "task.recheck_asked": ({ tasks }, event) => change(tasks, event, { checks_due: event.seq }),
  "task.checks_ran": ({ tasks }, event) => change(tasks, event, { checks_due: null, checks_passed: event.data.passed }),

  "dependency.added"({ dependencies }, event) {
    const { task, needs, confirmed } = event.data;
    const state = confirmed ? "confirmed" : "unconfirmed";
    create(dependencies, event, { seq: event.seq, author: event.actor, task, needs, state });
  },
  "dependency.changed"({ dependencies }, event) {
    const dependency = existing(dependencies, event);
    const { from, to } = DEPENDENCY_MOVES[event.data.move];
    demand(from.includes(dependency.state), event, `breaks ST-1: the dependency is ${dependency.state} already`);
    dependency.state = to;
  },
};
