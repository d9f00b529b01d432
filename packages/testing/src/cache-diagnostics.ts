import type { JsonObject } from "@halyard/core";
import type { Position } from "./prompt-cache.js";
import type { WireBody } from "./wire.js";

const MAX_REMEMBERED_REQUESTS = 64;

/** Compares a request with the one whose reply it names, as `diagnostics.previous_message_id` asks. */
export class CacheDiagnostics {
  readonly #earlier = new Map<string, { readonly model: string; readonly positions: readonly Position[] }>();

  /** `null` if the prefix is intact, or if there is nothing to compare it with. */
  diagnose({ model, diagnostics }: WireBody, positions: readonly Position[], replyId: string): JsonObject | null {
    if (!diagnostics) return null;
    const previousId = diagnostics.previous_message_id;
    const earlier = previousId ? this.#earlier.get(previousId) : undefined;
    this.#earlier.set(replyId, { model, positions });
    const [oldest] = this.#earlier.keys();
    if (this.#earlier.size > MAX_REMEMBERED_REQUESTS) this.#earlier.delete(oldest as string);
    if (!earlier) return previousId ? { cache_miss_reason: { type: "previous_message_not_found" } } : null;

    const isSameModel = model === earlier.model;
    const at = isSameModel
      ? earlier.positions.findIndex(({ digest }, index) => digest !== positions[index]?.digest)
      : 0;
    if (at < 0) return null;
    const parts = [earlier.positions[at]?.part, positions[at]?.part];
    const changed = isSameModel ? ["tools", "system", "messages"].find((part) => parts.includes(part)) : "model";
    const missed = (earlier.positions.at(-1)?.tokens ?? 0) - (earlier.positions[at - 1]?.tokens ?? 0);
    return { cache_miss_reason: { type: `${changed}_changed`, cache_missed_input_tokens: missed } };
  }
}
