// ST-2 to ST-7, each judged in the state before the event. The schema and the fold keep ST-1.

import { budgetsAfterCharge } from "./fold/grants.mjs";
import { demand } from "./refusal.mjs";
import { isCheckpointSigned, isVerdictSigned } from "./signatures.mjs";
import { existing } from "./state.mjs";

const HOLDERS_STEPS = ["task.renewed", "task.checkpointed", "task.submitted"];
const ACTIONS = ["gate.permitted", "action.requested", "task.claimed", ...HOLDERS_STEPS];
const OWNERS_DECISIONS = ["system.resumed", "rule.adopted", "principal.reinstated", "grant.released", "task.reopened"];

export function enforceRules(state, event) {
  if (isAction(event)) checkMayAct(state, event);
  if (isOwnersDecision(event)) demand(event.actor === state.system.owner, event, "breaks ST-3: it isn't the owner's");
  if (event.type === "grant.issued" && event.data.parent !== null) checkDelegation(state, event);
  if (event.type === "gate.permitted" || isUsedRead(event)) checkGrant(state, event);
  if (event.type === "task.claimed") checkClaim(state, event);
  if (HOLDERS_STEPS.includes(event.type)) checkHolder(state, event);
  if (event.type === "task.judged") checkVerdict(state, event);
  if (event.type === "ledger.imported") checkHandover(state, event);
}

function isUsedRead({ type, data }) {
  return type === "gate.read" && data.outcome !== "discarded";
}

function isAction(event) {
  const { type, data } = event;
  if (type === "action.moved") return ["approve", "use", "start"].includes(data.move);
  return ACTIONS.includes(type) || isUsedRead(event);
}

function isOwnersDecision({ type, data }) {
  if (type === "action.moved") return data.move === "approve";
  if (type === "grant.issued") return data.parent === null;
  if (type === "memory.stored") return data.origin === "owner_said";
  return OWNERS_DECISIONS.includes(type);
}

function checkMayAct({ system, principals }, event) {
  demand(system.stopped_at === null, event, "breaks ST-2: it is done while stopped");
  const isActive = principals.get(event.actor)?.state === "active";
  demand(isActive, event, "breaks ST-2: its actor isn't an active principal");
}

function covers(patterns, name) {
  return patterns.some((pattern) => {
    if (name.startsWith("private") && !pattern.startsWith("private")) return false;
    return pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern;
  });
}

function grantCovers(grant, action, resource) {
  return covers(grant.actions, action) && covers(grant.resources, resource);
}

function checkDelegation({ grants }, event) {
  const { actions, resources, expires_at } = event.data;
  const parent = existing(grants, event, event.data.parent);
  demand(parent.principal === event.actor, event, "breaks ST-3: the parent grant is somebody else's");
  demand(parent.state === "active", event, `breaks ST-3: the parent grant is ${parent.state}`);
  const isCovered = actions.every((action) => resources.every((resource) => grantCovers(parent, action, resource)));
  demand(isCovered, event, "breaks ST-3: it covers more than its parent");
  demand((expires_at ?? Infinity) <= (parent.expires_at ?? Infinity), event, "breaks ST-3: it outlasts its parent");
}

function coversEvent({ tasks }, grant, { type, subject, data }) {
  if (type === "gate.permitted") return grantCovers(grant, data.action, data.resource);
  // The header of a task's check doesn't name the place that was read.
  return tasks.has(subject) ? covers(grant.actions, data.action) : grantCovers(grant, data.action, subject);
}

function checkGrant(state, event) {
  const { actor, at, data } = event;
  if (data.grant === null) {
    demand(actor === state.system.owner, event, "breaks ST-4: only the owner needs no grant");
    return;
  }
  const named = existing(state.grants, event, data.grant);
  demand(named.principal === actor, event, "breaks ST-4: the grant is somebody else's");
  demand(named.state === "active", event, `breaks ST-4: the grant is ${named.state}`);
  demand(named.expires_at === null || named.expires_at > at, event, "breaks ST-4: the grant has run out");
  demand(coversEvent(state, named, event), event, "breaks ST-4: the grant doesn't cover it");
  const amount = event.type === "gate.permitted" ? data.amount : 0;
  for (const { id, grant, usage } of budgetsAfterCharge(state, event, amount)) {
    const isWithin = usage.count <= (grant.max_count ?? Infinity) && usage.amount <= (grant.max_amount ?? Infinity);
    demand(isWithin, event, `breaks ST-4: it passes the budget of ${id}`);
  }
}

function checkClaim({ tasks }, event) {
  const task = existing(tasks, event);
  demand(task.holder === null, event, "breaks ST-5: the task is claimed already");
  demand(event.data.fence === task.fence + 1, event, "breaks ST-5: its fence isn't the next");
}

function checkHolder({ tasks }, event) {
  demand(existing(tasks, event).holder === event.actor, event, "breaks ST-5: its actor doesn't hold the task");
}

function checkVerdict({ system, principals, tasks }, event) {
  const { move, level, verdict, signature } = event.data;
  if (move !== "pass" && move !== "confirm") return;
  const task = existing(tasks, event);
  demand(!task.workers.includes(event.actor), event, "breaks ST-6: its actor has worked on the task");
  demand(task.checks === 0 || task.checks_passed, event, "breaks ST-6: the task's checks have not passed");
  if (level !== "independent") return;
  const statement = { ledger: system.ledger, task: event.subject, submission: task.submission, verdict, signature };
  const key = principals.get(event.actor)?.public_key ?? null;
  demand(isVerdictSigned(statement, key), event, "breaks ST-6: it is independent, but its actor has not signed it");
}

function checkHandover({ system }, event) {
  const before = { ledger: system.ledger, seq: event.seq - 1, hash: event.prev, signature: event.data.signature };
  demand(isCheckpointSigned(before, system.public_key), event, "breaks ST-7: the key in force has not signed it");
}
