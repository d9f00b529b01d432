import { createHash } from "node:crypto";
import type { ChildRequest } from "@halyard/agents";
import type { ErrorCode, InputBlock, JsonSchema, RunSummary, SessionKey, Store } from "@halyard/core";
import type { SessionOptions } from "@halyard/session";
import type { Ticket } from "./workflows.js";

export interface SessionOrder {
  readonly kind: "session";
  readonly setup: Pick<SessionOptions, "context" | "cwd" | "permissions">;
  /** Without one, the session is resumed. */
  readonly prompt?: readonly InputBlock[] | undefined;
  readonly requestId?: string | undefined;
  readonly by?: string | undefined;
  readonly outputSchema?: JsonSchema | undefined;
}

export type Order = SessionOrder | { readonly kind: "subagent"; readonly request: ChildRequest };

export type Outcome =
  | { readonly summary: RunSummary; readonly error?: undefined }
  | {
      readonly summary?: RunSummary | undefined;
      readonly error: { readonly code: ErrorCode; readonly message: string };
    };

/** The same `identity` gives the same ticket in any process. */
export function ticketFor({ tenant, id }: SessionKey, identity: unknown): Ticket {
  const key = createHash("sha256")
    .update(JSON.stringify([tenant, id, identity]))
    .digest("hex");
  return { tenant, sessionId: id, key };
}

/** What a client and a worker pass each other through the store. It is deleted with the session. */
export class Handoff {
  readonly session: SessionKey;
  readonly #store: Store;
  readonly #key: string;

  constructor(store: Store, { tenant, sessionId, key }: Ticket) {
    this.session = { tenant, id: sessionId };
    this.#store = store;
    this.#key = key;
  }

  /** An order that is still waiting stands. */
  async place(order: Order): Promise<void> {
    if (!(await this.order())) await this.#put("order", order);
  }

  order(): Promise<Order | undefined> {
    return this.#get("order");
  }

  /** Temporal retries a cancelled activity whose worker has died, and tells the new one only once it is under way. */
  cancel(): Promise<void> {
    return this.#put("cancelled", true);
  }

  async isCancelled(): Promise<boolean> {
    return (await this.#get("cancelled")) === true;
  }

  /** The order is erased, since its prompt has not been through `redact`. */
  async settle(outcome: Outcome): Promise<void> {
    await this.#put("outcome", outcome);
    await this.#put("order", null);
  }

  outcome(): Promise<Outcome | undefined> {
    return this.#get("outcome");
  }

  #put(part: string, value: unknown): Promise<void> {
    return this.#store.putBlob(this.session, `temporal:${this.#key}:${part}`, JSON.stringify(value));
  }

  async #get<Value>(part: string): Promise<Value | undefined> {
    const text = await this.#store.getBlob(this.session, `temporal:${this.#key}:${part}`);
    return JSON.parse(text ?? "null") ?? undefined;
  }
}
