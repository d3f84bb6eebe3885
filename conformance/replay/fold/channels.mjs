// What events do to `channels` (state.md).

import { change, changeFrom, create, plus } from "../state.mjs";

export const CHANNEL_EFFECTS = {
  "channel.opened"({ channels }, event) {
    create(channels, event, {
      ...event.data,
      state: "stale",
      proved_at: null,
      expires_at: null,
      tried_at: null,
      failures: 0,
      cause: null,
      heartbeat_at: null,
    });
  },
  "channel.heartbeat": ({ channels }, event) => change(channels, event, { heartbeat_at: event.at }),
  "channel.staled": ({ channels }, event) => changeFrom("proved", channels, event, { state: "stale" }),
  "channel.closed": ({ channels }, event) => change(channels, event, { state: "closed" }),
  "gate.read"({ channels }, { subject, at, data }) {
    const channel = channels.get(subject);
    if (data.outcome === "discarded" || !channel || channel.state === "closed" || channel.probe !== data.action) return;
    Object.assign(channel, { tried_at: at, cause: data.cause });
    if (data.cause === null) {
      Object.assign(channel, { failures: 0, state: "proved", proved_at: at, expires_at: plus(at, channel.fresh_ms) });
    } else {
      channel.failures += 1;
    }
  },
};
