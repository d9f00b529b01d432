import { createHash } from "node:crypto";
import type { ModelFacts, WireUsage } from "@halyard/core";
import type { BlockReader } from "./block-facts.js";
import { blocksOf, type Marked, toolsLoadedBy, type WireBody } from "./wire.js";

const LOOK_BACK_POSITIONS = 20;
const LIFETIME_MS = { "5m": 5 * 60_000, "1h": 60 * 60_000 } as const;

export interface Position {
  readonly part: string;
  readonly digest: string;
  /** Of the whole request up to and including this block. */
  readonly tokens: number;
  readonly lifetime: keyof typeof LIFETIME_MS | undefined;
}

/** The request in the order in which it is cached: tools, system, messages. */
export function positionsOf(body: WireBody, reader: BlockReader): Position[] {
  const positions: Position[] = [];
  const add = (part: string, block: Marked, salt: string, loaded: readonly object[] = []): void => {
    const facts = [block, ...loaded].map((item) => reader.factsOf(item));
    const tokens = facts.reduce((sum, item) => sum + item.tokens, positions.at(-1)?.tokens ?? 0);
    const lifetime = block.cache_control ? (block.cache_control.ttl === "1h" ? "1h" : "5m") : undefined;
    positions.push({ part, digest: salt + facts.map(({ digest }) => digest).join(), tokens, lifetime });
  };
  // A deferred tool costs nothing until a result refers to it.
  for (const tool of body.tools ?? []) if (!tool.defer_loading) add("tools", tool, "");
  for (const block of blocksOf(body.system)) add("system", block, body.speed ?? "");
  const settings = JSON.stringify([body.speed, body.thinking, body.output_config, body.tool_choice]);
  for (const { role, content } of body.messages) {
    for (const block of blocksOf(content)) add("messages", block, role + settings, toolsLoadedBy(block, body));
  }
  return positions;
}

/** Entries are written at breakpoints, found by looking back from one, and expire unless they are read. */
export class PromptCache {
  readonly #entries = new Map<string, { readonly lifetimeMs: number; expiresAt: number }>();

  account(model: string, positions: readonly Position[], facts: ModelFacts, now: number): WireUsage {
    const breakpoints = positions.flatMap(({ lifetime, tokens }, at) =>
      lifetime && tokens >= facts.minCacheTokens ? at : [],
    );
    const keys = keysInReach(model, positions, breakpoints);
    for (const [key, { expiresAt }] of this.#entries) if (expiresAt <= now) this.#entries.delete(key);

    let readTokens = 0;
    for (const [at, key] of keys) {
      const entry = this.#entries.get(key);
      if (!entry) continue;
      entry.expiresAt = now + entry.lifetimeMs;
      readTokens = (positions[at] as Position).tokens;
    }
    const written = { "5m": 0, "1h": 0 };
    let cachedTokens = readTokens;
    for (const at of breakpoints) {
      const { tokens, lifetime = "5m" } = positions[at] as Position;
      const lifetimeMs = LIFETIME_MS[lifetime];
      const key = keys.get(at) as string;
      if (!this.#entries.has(key)) this.#entries.set(key, { lifetimeMs, expiresAt: now + lifetimeMs });
      written[lifetime] += Math.max(0, tokens - cachedTokens);
      cachedTokens = Math.max(cachedTokens, tokens);
    }
    return {
      input_tokens: (positions.at(-1)?.tokens ?? 0) - cachedTokens,
      cache_read_input_tokens: readTokens,
      cache_creation_input_tokens: written["5m"] + written["1h"],
      cache_creation: { ephemeral_1h_input_tokens: written["1h"] },
    };
  }
}

function keysInReach(
  model: string,
  positions: readonly Position[],
  breakpoints: readonly number[],
): Map<number, string> {
  const prefix = createHash("sha1").update(model);
  const keys = new Map<number, string>();
  for (const [at, { digest }] of positions.entries()) {
    prefix.update(digest);
    const isInReach = breakpoints.some((breakpoint) => at <= breakpoint && breakpoint - at < LOOK_BACK_POSITIONS);
    if (isInReach) keys.set(at, prefix.copy().digest("base64"));
  }
  return keys;
}
