import type { Deferred, EntryDraft, Handler, LogEntry, RunScope, ToolUseBlock } from "@halyard/core";
import { abortable, aroundModel, deferred, entriesOf, isToolUse, NO_CHARGE, on, prepare } from "@halyard/core";
import { INHERITED_RESULTS_STATE_KEY } from "@halyard/tools";
import { valuesUnder } from "./lineage.js";

/** The same for every call and every fork, so that siblings differ only in their last block. */
const PLACEHOLDER = "The original conversation handles this call. Its result is not available in this fork.";

export const FORK_NOTICE =
  "You are now a fork of the conversation above. The original goes on without you, and other forks may be at work. " +
  "Do only the task that follows, and do it yourself. Your last message is all that the original will see of it.";

/** What the fork's log must start with, unless the fork has already begun. */
export async function forkSeed(parent: RunScope, id: string, forkedAt: number): Promise<EntryDraft[]> {
  const { store } = parent;
  const session = { tenant: parent.session.tenant, id };
  let isTorn = false;
  for await (const { type } of entriesOf({ store, session })) {
    if (type === "run_started") return [];
    isTorn = true;
  }
  // A crash can leave half a seed, which would pass for a shorter conversation.
  if (isTorn) await store.delete(session);
  return historyUpTo(parent, forkedAt);
}

/** The parent's history up to its reply at `forkedAt`, as entries that fold to the very same messages. */
async function historyUpTo(parent: RunScope, forkedAt: number): Promise<EntryDraft[]> {
  const history: EntryDraft[] = [];
  let calls: readonly ToolUseBlock[] = [];
  let attempt = 0;
  // The store must have caught up with the view.
  if (!parent.hasEnded) await parent.append();
  for await (const entry of entriesOf(parent)) {
    if (entry.seq > forkedAt) break;
    history.push(...inherited(entry));
    if (entry.seq < forkedAt || entry.type !== "message" || entry.origin !== "model") continue;
    calls = entry.message.content.filter(isToolUse);
    attempt = entry.attempt;
  }
  const placeholders = calls.map(({ id: toolUseId, name: toolName }): EntryDraft => {
    return { type: "tool_finished", attempt, toolUseId, toolName, content: PLACEHOLDER, isError: false, durationMs: 0 };
  });
  const earlier = (parent.view.values.get(INHERITED_RESULTS_STATE_KEY) ?? []) as readonly string[];
  const state = {
    ...Object.fromEntries(valuesUnder(parent, "section:", "pinned:")),
    [INHERITED_RESULTS_STATE_KEY]: [parent.session.id, ...earlier],
  };
  // A read may have finished while its reply was still streaming.
  const settled = history.filter((entry) => entry.type !== "tool_finished" || entry.attempt !== attempt);
  return [...settled, ...placeholders, { type: "state_changed", state }];
}

/** Only what shapes requests. The parent's runs, approvals, state and spending stay its own. */
function inherited(entry: LogEntry): EntryDraft[] {
  switch (entry.type) {
    case "prompt_rendered":
    case "tools_changed":
    case "request_started":
    case "compacted":
      return [entry];
    case "message":
      return [entry.origin === "model" ? { ...entry, ...NO_CHARGE } : entry];
    case "tool_finished":
      return [{ ...entry, state: undefined, data: undefined }];
    default:
      return [];
  }
}

const firstResponses = (): Map<number, Deferred<void>> => new Map();

/**
 * A cache entry can be read only once the response that writes it has begun. If the parent's has expired, as after
 * a long pause, forks that started together would each pay to write it again. So one goes first.
 */
export function cacheSharing(parent: RunScope, forkedAt: number): Handler[] {
  return [
    on(prepare, ({ request: { messages, cacheBoundaries = [] } }, { view }) => {
      const endOfShared = messages.length - 3;
      if (view.run?.turns !== 0 || endOfShared <= (cacheBoundaries.at(-1) ?? -1)) return undefined;
      return { request: { cacheBoundaries: [...cacheBoundaries, endOfShared] } };
    }),
    on(aroundModel, async (sample, next) => {
      const { watcher, signal } = sample;
      const responses = parent.local(firstResponses, firstResponses);
      const leader = responses.get(forkedAt);
      if (leader) {
        watcher?.onBackpressure(true);
        await abortable(leader.promise, signal).catch(() => {});
        watcher?.onBackpressure(false);
        return next(sample);
      }
      const begun = deferred();
      responses.set(forkedAt, begun);
      return next({
        ...sample,
        watcher: {
          onEvent(event) {
            begun.resolve();
            watcher?.onEvent(event);
          },
          onBackpressure: (isWaiting) => watcher?.onBackpressure(isWaiting),
        },
      }).finally(() => begun.resolve());
    }),
  ];
}
