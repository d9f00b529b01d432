import { callsTool, says } from "halyard/testing";
import { simpleTool, untilAborted } from "./index.js";

/** A tool that waits, until the test opens it or its call is stopped. */
export function gate(members = {}) {
  let enter;
  let open;
  const entered = new Promise((resolve) => (enter = resolve));
  const opened = new Promise((resolve) => (open = resolve));
  const call = (_, { signal }) => {
    enter();
    return Promise.race([opened.then(() => "Opened"), untilAborted(signal)]);
  };
  return { tool: simpleTool("wait", call, members), entered, open };
}

/** A script for any number of agents: a prompt that is a key of `calls` makes that call, and any other is echoed. */
export function obedient(calls = { wait: callsTool("wait") }) {
  return ({ request }) => {
    const last = request.messages.at(-1).content.at(-1);
    return calls[last.text] ?? says(last.type === "text" ? `Re: ${last.text}` : "Done");
  };
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

export const logOf = (session) => collect(session.events({ follow: false }));

export const occurrences = (value, text) => JSON.stringify(value).split(text).length - 1;

/** Leaves in `store` what it would hold if the process had died after the last entry that passes `test`. */
export async function asIfKilled(session, store, test) {
  const entries = await logOf(session);
  const lease = await store.acquire({ id: session.id, tenant: session.tenant });
  await lease.append(entries.slice(0, entries.findLastIndex(test) + 1));
  await lease.release();
}
