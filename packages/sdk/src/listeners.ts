import {
  type AgentEvent,
  type EventOf,
  type Extension,
  messageOf,
  observe,
  on,
  type RunScope,
  warning,
} from "@halyard/core";
import { EventEmitter } from "eventemitter3";

interface EventSource {
  readonly sessionId: string;
  readonly tenant: string;
}

export type Listener<Type extends AgentEvent["type"]> = (event: EventOf<Type>, source: EventSource) => unknown;

/** The listeners of `agent.on`. One that throws or rejects disturbs neither the run nor the others. */
export class Listeners {
  readonly #emitter = new EventEmitter();
  readonly extension: Extension = {
    name: "listeners",
    handlers: [on(observe, (event, run) => void this.#emitter.emit(event.type, event, run))],
  };

  add<Type extends AgentEvent["type"]>(type: Type, listener: Listener<Type>): () => void {
    const guarded = (event: EventOf<Type>, run: RunScope): void => {
      const report = (error: unknown): void => {
        if (type !== "warning")
          run.emit(warning("listener_failed", `A listener threw on ${type}: ${messageOf(error)}`));
      };
      try {
        const returned = listener(event, { sessionId: run.session.id, tenant: run.session.tenant });
        if (returned instanceof Promise) returned.catch(report);
      } catch (error) {
        report(error);
      }
    };
    this.#emitter.on(type, guarded);
    return () => void this.#emitter.off(type, guarded);
  }

  clear(): void {
    this.#emitter.removeAllListeners();
  }
}
