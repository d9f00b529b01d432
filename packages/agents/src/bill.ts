import { type AgentEvent, addCharges, type Charge, NO_CHARGE, type RunScope } from "@halyard/core";
import type { ChildRequest } from "./backend.js";
import { stateChange } from "./lineage.js";

export const BILL_KEY_PREFIX = "agentBill:";

/** How much of a child's run its parent has logged. It is written with each charge, so none is counted twice. */
interface Billed {
  readonly requestId: string;
  readonly charge: Charge;
  /** The child's latest entry that it covers. */
  readonly seq: number;
}

/** Passes a child's spending up as it happens, under the child's id in `costBreakdown`. */
export class Bill {
  readonly #parent: RunScope;
  readonly #request: ChildRequest;
  #billed: Billed;

  constructor(parent: RunScope, request: ChildRequest) {
    this.#parent = parent;
    this.#request = request;
    const { requestId, id } = request;
    const logged = parent.view.values.get(BILL_KEY_PREFIX + id) as Billed | undefined;
    this.#billed = logged?.requestId === requestId ? logged : { requestId, charge: NO_CHARGE, seq: logged?.seq ?? 0 };
  }

  get charge(): Charge {
    return this.#billed.charge;
  }

  observe(event: AgentEvent): void {
    if (!("costUsd" in event) || event.type === "run_ended" || event.seq <= this.#billed.seq) return;
    const model = "model" in event ? event.model : this.#request.settings.model;
    void this.#add({ usage: event.usage, costUsd: event.costUsd }, event.seq, model);
  }

  /** Adds whatever the events have missed, as after a crash. */
  async settle({ usage, costUsd }: Charge): Promise<void> {
    const { charge, seq } = this.#billed;
    const rest = (kind: keyof Charge["usage"]): number => Math.max(0, usage[kind] - charge.usage[kind]);
    const missed = {
      inputTokens: rest("inputTokens"),
      outputTokens: rest("outputTokens"),
      cacheReadTokens: rest("cacheReadTokens"),
      cacheWriteTokens: rest("cacheWriteTokens"),
    };
    if (Object.values(missed).every((tokens) => tokens === 0)) return;
    const missedUsd = Math.max(0, costUsd - charge.costUsd);
    await this.#add({ usage: missed, costUsd: missedUsd }, seq, this.#request.settings.model);
  }

  #add(charge: Charge, seq: number, model: string): Promise<void> {
    const { id, requestId } = this.#request;
    this.#billed = { requestId, charge: addCharges(this.#billed.charge, charge), seq };
    const { state } = stateChange(BILL_KEY_PREFIX + id, this.#billed);
    // A parent whose log has failed hears of it at its own next append.
    return this.#parent.append({ type: "usage_recorded", purpose: id, model, ...charge, state }).catch(() => {});
  }
}
