import type { Extension, ModelRequest, RunScope, Sampled, View } from "@halyard/core";
import { aroundModel, haveSameItems, isDeferred, isRecord, on, totalInputTokens } from "@halyard/core";
import { cacheLifetimeMs } from "./limits.js";

/** Less than this is the rounding of a cache that works in blocks. */
const MIN_MISSED_TOKENS = 256;
const CACHE_SETTINGS = ["speed", "thinking", "effort", "outputSchema"] as const;

interface Sent {
  readonly request: ModelRequest;
  readonly at: number;
}

type Cause = { readonly cause: string; readonly detail: string };

/** Emits `cache_break` when a request reads less from the cache than the one before had left in it. */
export function cacheBreaks(): Extension {
  const lastSent = new WeakMap<View, Sent>();
  return {
    name: "cache-breaks",
    handlers: [
      on(aroundModel, (sample, next, run) => {
        const usage = run.view.lastReply?.usage;
        const cachedTokens = usage ? usage.cacheReadTokens + usage.cacheWriteTokens : 0;
        if (sample.purpose !== "turn") return next(sample);
        const sent = { request: sample.request, at: run.deps.clock.now() };
        return next(sample).then((sampled) => {
          if (!sampled.reply) return sampled;
          if (cachedTokens > 0) reportMiss(cachedTokens, sampled, lastSent.get(run.view), sent, run);
          lastSent.set(run.view, sent);
          return sampled;
        });
      }),
    ],
  };
}

function reportMiss(
  cachedTokens: number,
  { charge, reply }: Sampled,
  earlier: Sent | undefined,
  sent: Sent,
  run: RunScope,
): void {
  const missed = Math.min(cachedTokens, totalInputTokens(charge.usage)) - charge.usage.cacheReadTokens;
  if (missed < MIN_MISSED_TOKENS) return;
  const reason = reply?.response.diagnostics?.cache_miss_reason;
  const { type, cache_missed_input_tokens: reported } = isRecord(reason) ? reason : ({} as Record<string, unknown>);
  const diagnosed =
    typeof type === "string" && type.endsWith("_changed")
      ? { cause: type, detail: `The API reports ${type}.` }
      : undefined;
  const known = loggedCause(sent, run.view) ?? (earlier && changeBetween(earlier.request, sent.request));
  const cause = known ?? diagnosed ?? idleCause(earlier, sent, run.view);
  run.emit({
    type: "cache_break",
    ...cause,
    tokens: typeof reported === "number" ? Math.min(reported, missed) : missed,
  });
}

function loggedCause({ request }: Sent, { lastReply, lastEditSeq }: View): Cause | undefined {
  if (lastReply?.model !== request.model)
    return { cause: "model_changed", detail: `From ${lastReply?.model} to ${request.model}.` };
  return lastEditSeq > lastReply.seq
    ? { cause: "compaction", detail: `History was edited by entry ${lastEditSeq}.` }
    : undefined;
}

function changeBetween(a: ModelRequest, b: ModelRequest): Cause | undefined {
  const loaded = ({ tools }: ModelRequest): ModelRequest["tools"] => tools.filter((tool) => !isDeferred(tool));
  const tool = firstChanged(loaded(a), loaded(b));
  if (tool) return { cause: "tools_changed", detail: `The tool "${tool.name}".` };
  const section = firstChanged(a.system, b.system);
  if (section) return { cause: "system_changed", detail: `The section "${section.name}".` };
  const setting = CACHE_SETTINGS.find((name) => differs(a[name], b[name]));
  if (setting) return { cause: "settings_changed", detail: `The setting \`${setting}\`.` };
  // More can be added to the user's last turn without changing what it held.
  const index = a.messages.findIndex(({ content }, at) =>
    differs(content, b.messages[at]?.content.slice(0, content.length)),
  );
  return index < 0 ? undefined : { cause: "messages_changed", detail: `Message ${index}.` };
}

function idleCause(earlier: Sent | undefined, sent: Sent, { lastReply }: View): Cause {
  const idleMs = sent.at - (earlier?.at ?? lastReply?.at ?? sent.at);
  if (idleMs < cacheLifetimeMs(sent.request))
    return { cause: "unknown", detail: "Nothing changed. The provider may have evicted it." };
  return { cause: "idle", detail: `${Math.round(idleMs / 60_000)} minutes passed, and the cache expired.` };
}

/** The item that was added or changed, or else the one that was removed, or else the one that moved. */
function firstChanged<Item extends { readonly name: string }>(
  a: readonly Item[],
  b: readonly Item[],
): Item | undefined {
  const named = (items: readonly Item[], { name }: Item): Item | undefined => items.find((item) => item.name === name);
  return (
    b.find((item) => differs(item, named(a, item))) ??
    a.find((item) => !named(b, item)) ??
    b.find((item, at) => item.name !== a[at]?.name)
  );
}

function differs(a: unknown, b: unknown): boolean {
  if (a === b || (Array.isArray(a) && Array.isArray(b) && haveSameItems(a, b))) return false;
  return JSON.stringify(a) !== JSON.stringify(b);
}
