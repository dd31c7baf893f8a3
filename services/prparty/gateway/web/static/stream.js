// Follows a run's server-sent events. EventSource cannot send a token, so the stream is read with fetch.

import { call, Refusal } from "./api.js";

const LONGEST_SILENCE = 50_000; // the gateway sends a keep-alive well within this
const LONGEST_PAUSE = 8_000;
export const ACCEPT_EVENTS = { Accept: "text/event-stream" };

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Yields each event once, in order, up to `lastKind`. A broken stream is resumed where it stopped. */
export async function* follow(path, lastKind, response, onConnection) {
  let seen = 0;
  for (let failures = 0; ; failures++, response = null) {
    try {
      response ??= await call(`${path}/events?after=${seen}`, { headers: ACCEPT_EVENTS });
      onConnection(true);
      for await (const { id, event, data } of frames(response)) {
        if (event === "error") break;
        if (!(Number(id) > seen)) continue;
        const payload = JSON.parse(data);
        [seen, failures] = [Number(id), 0];
        yield [event, payload];
        if (event === lastKind) return;
      }
    } catch (error) {
      if (error instanceof Refusal && error.status < 500 && error.status !== 429) throw error;
    }
    onConnection(false);
    await pause(Math.min(500 * 2 ** failures, LONGEST_PAUSE));
  }
}

async function* frames(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const hangUp = () => reader.cancel().catch(() => {}); // it fails only on a stream that is already broken
  let unfinished = "";
  try {
    for (;;) {
      const watchdog = setTimeout(hangUp, LONGEST_SILENCE);
      const { done, value } = await reader.read().finally(() => clearTimeout(watchdog));
      if (done) return;
      const blocks = (unfinished + value).split("\n\n");
      unfinished = blocks.pop();
      for (const block of blocks) {
        yield Object.fromEntries(block.split("\n").map((line) => line.match(/^([^:]*):? ?(.*)$/s).slice(1)));
      }
    }
  } finally {
    hangUp();
  }
}
