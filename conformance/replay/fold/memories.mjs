// What events do to `memories` (state.md).

import { demand } from "../refusal.mjs";
import { ORIGINS_BY_RISING_TRUST } from "../schema.mjs";
import { create, existing } from "../state.mjs";

function end(memory, state, seq) {
  if (memory.state === "active" && memory.rule === "adopted") memory.rule_seq = seq;
  memory.state = state;
}

export const MEMORY_EFFECTS = {
  "memory.stored"({ memories }, event) {
    const { is_rule, ...given } = event.data;
    const trusts = [given.origin, ...given.parents.map((parent) => existing(memories, event, parent).trust)];
    if (given.supersedes !== null) {
      const corrected = existing(memories, event, given.supersedes);
      demand(corrected.state === "active", event, `breaks ST-1: it supersedes a memory that is ${corrected.state}`);
      end(corrected, "superseded", event.seq);
      corrected.superseded_by = event.subject;
    }
    create(memories, event, {
      seq: event.seq,
      at: event.at,
      author: event.actor,
      ...given,
      trust: ORIGINS_BY_RISING_TRUST.find((origin) => trusts.includes(origin)),
      rule: is_rule ? "proposed" : null,
      state: "active",
      superseded_by: null,
      rule_seq: null,
    });
  },
  "memory.revoked"({ memories }, event) {
    const memory = existing(memories, event);
    demand(memory.state !== "revoked", event, "breaks ST-1: the memory is revoked already");
    end(memory, "revoked", event.seq);
  },
  "rule.adopted"({ memories }, event) {
    const memory = existing(memories, event);
    demand(memory.rule === "proposed", event, "breaks ST-1: the memory is no proposed rule");
    Object.assign(memory, { rule: "adopted", rule_seq: event.seq });
  },
};
