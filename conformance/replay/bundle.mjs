// The entries of a bundle, as the table in bundle.md gives them.

import { LONGEST_HEADER } from "./header.mjs";
import { Refusal, badBundle, tooNew } from "./refusal.mjs";
import { count, hasShape, hex, id, listOf, parseJson, positive } from "./shapes.mjs";
import { Archive } from "./zip.mjs";

const FORMAT = 2;
const ENTRIES = ["manifest.json", "checkpoint.json", "events.jsonl", "content.jsonl"];
const AGE_BEGINNINGS = ["age-encryption.org/", "-----BEGIN AGE ENCRYPTED FILE-----"];
const LONGEST_LINE = 48_000_000;
const LINE_FEED = 0x0a;
const CHECKPOINT = { ledger: id, seq: count, hash: hex(64), signature: hex(128) };
const CONTENT = { seq: positive, salt: hex(64), body: (body) => typeof body === "string" };

/** Checks all that BN-2 puts before the events. `headers` and `contents` are streams. */
export async function openBundle(file) {
  await refuseEncrypted(file);
  const archive = await Archive.open(file);
  // A pass of its own, so that a damaged archive is never mistaken for a broken history.
  for (const name of ENTRIES) if (archive.has(name)) await archive.verify(name);

  requireEntry(archive, "manifest.json");
  checkManifest(await readJson(archive, "manifest.json"));
  for (const name of ENTRIES) requireEntry(archive, name);
  const checkpoint = await readJson(archive, "checkpoint.json");
  if (!hasShape(checkpoint, CHECKPOINT)) throw badBundle("checkpoint.json holds no checkpoint.");
  return { checkpoint, headers: lines(archive, "events.jsonl", LONGEST_HEADER), contents: contents(archive) };
}

async function refuseEncrypted(file) {
  const { buffer } = await file.read(Buffer.alloc(64), 0, 64, 0);
  if (AGE_BEGINNINGS.some((beginning) => buffer.toString("latin1").startsWith(beginning))) {
    throw new Refusal("key_needed", "The bundle is encrypted, and this reader doesn't decrypt. Use `age -d` first.");
  }
}

function requireEntry(archive, name) {
  if (!archive.has(name)) throw badBundle(`The archive has no ${name}.`);
}

function checkManifest(manifest) {
  if (!hasShape(manifest, { format: positive })) throw badBundle("manifest.json names no format.");
  // A later format may have another manifest, so nothing more is asked of it.
  if (manifest.format > FORMAT) throw tooNew(`The bundle has format ${manifest.format}, and ${FORMAT} is the latest known.`);
  if (!listOf(id)(manifest.vault)) throw badBundle("manifest.json has no list of subjects in `vault`.");
}

async function readJson(archive, name) {
  const chunks = [];
  let size = 0;
  for await (const chunk of archive.chunks(name)) {
    size += chunk.length;
    if (size > LONGEST_LINE) throw badBundle(`${name} is too large to be read.`);
    chunks.push(chunk);
  }
  return parseJson(Buffer.concat(chunks).toString());
}

async function* contents(archive) {
  let lastSeq = 0;
  for await (const line of lines(archive, "content.jsonl", LONGEST_LINE)) {
    const content = line.length <= LONGEST_LINE ? parseJson(line.toString()) : undefined;
    const where = `content.jsonl, after the content of event ${lastSeq},`;
    if (!hasShape(content, CONTENT)) throw badBundle(`${where} has a malformed line.`);
    if (content.seq <= lastSeq) throw badBundle(`${where} doesn't go on by rising seq.`);
    const body = Buffer.from(content.body, "base64");
    // Node's decoder skips what it doesn't understand, so only encoding it again shows that it was base64.
    if (body.toString("base64") !== content.body) throw badBundle(`${where} has a body that isn't padded base64.`);
    lastSeq = content.seq;
    yield { seq: content.seq, salt: Buffer.from(content.salt, "hex"), body };
  }
}

/** A line beyond `longest` is given unfinished, for the caller to refuse, so that it can't fill the memory. */
async function* lines(archive, name, longest) {
  let pieces = [];
  let pending = 0;
  for await (const chunk of archive.chunks(name)) {
    let start = 0;
    for (let end; (end = chunk.indexOf(LINE_FEED, start)) >= 0; start = end + 1) {
      yield Buffer.concat([...pieces, chunk.subarray(start, end)]);
      pieces = [];
      pending = 0;
    }
    pieces.push(chunk.subarray(start));
    pending += chunk.length - start;
    if (pending > longest) {
      yield Buffer.concat(pieces);
      return;
    }
  }
  if (pending > 0) yield Buffer.concat(pieces);
}
