// Walks a bundle's events once: links, content and checkpoint, in the order of BN-2.

import { createHash } from "node:crypto";
import { fold } from "./fold.mjs";
import { parseHeader } from "./header.mjs";
import { Refusal, badBundle, broken, demand } from "./refusal.mjs";
import { enforceRules } from "./rules.mjs";
import { kernelEvent } from "./schema.mjs";
import { isCheckpointSigned } from "./signatures.mjs";
import { emptyState } from "./state.mjs";

const NO_HASH = "0".repeat(64);

const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");

export async function replayChain({ checkpoint, headers, contents }) {
  const state = emptyState();
  // By subject, the first event whose content is absent and not yet forgotten. The earliest comes first.
  const unexcused = new Map();
  let content = (await contents.next()).value;
  let seq = 0;
  let hash = NO_HASH;

  for await (const line of headers) {
    const header = parseHeader(line, ++seq);
    if (header.prev !== hash) throw broken(Math.max(seq - 1, 1), `doesn't fit the \`prev\` of event ${seq}`);
    hash = sha256(line);

    if (header.type === "content.forgotten") unexcused.delete(header.subject);
    const hasContent = content?.seq === seq;
    if (hasContent) {
      demand(header.content === sha256(content.salt, content.body), header, "has content that doesn't fit its digest");
    } else if (header.content !== null && !unexcused.has(header.subject)) {
      unexcused.set(header.subject, seq);
    }

    applyHeader(state, header);
    if (seq >= checkpoint.seq) compareCheckpoint(checkpoint, state.system, seq, hash);
    if (hasContent) content = (await contents.next()).value;
  }

  if (seq === 0) throw broken(1, "is missing");
  if (seq < checkpoint.seq) compareCheckpoint(checkpoint, state.system, seq, hash);
  const [firstAbsent] = unexcused.values();
  if (firstAbsent) throw broken(firstAbsent, "has lost content that was never forgotten");
  if (content) throw badBundle(`content.jsonl has content for event ${content.seq}, which doesn't exist.`);
  return state;
}

function applyHeader(state, header) {
  const isCreation = header.type === "ledger.created";
  demand(isCreation === (header.seq === 1), header, "breaks LG-3: the first event, and no other, is ledger.created");
  if (header.type.startsWith("app.") || header.type.startsWith("plugin.")) return;
  const event = kernelEvent(header);
  enforceRules(state, event);
  fold(state, event);
}

function compareCheckpoint(checkpoint, system, seq, hash) {
  // Later events may have changed the key, and the checkpoint has by then been verified with its own.
  const isVerified = seq > checkpoint.seq && seq > 1;
  if (!isVerified && (checkpoint.ledger !== system.ledger || !isCheckpointSigned(checkpoint, system.public_key))) {
    throw new Refusal("foreign_checkpoint", "The checkpoint is of another ledger, or is not signed by this one's key.");
  }
  if (seq > checkpoint.seq) throw broken(seq, "comes after the checkpoint");
  if (seq < checkpoint.seq) throw broken(seq + 1, `is missing, though the checkpoint is of event ${checkpoint.seq}`);
  if (hash !== checkpoint.hash) throw broken(seq, "doesn't have the checkpoint's hash");
}
