import type { Awaitable, InputBlock, Json, JsonObject, RunScope, ToolUseBlock } from "@halyard/core";
import { Aborter } from "@halyard/core";
import { dispatched } from "./dispatch.js";

/** Thrown out of a step that was waiting when its call was stopped. */
export class CallStopped extends Error {}

/** One call on its way through the pipeline. */
export class PendingCall {
  readonly block: ToolUseBlock;
  readonly run: RunScope;
  readonly attachments: InputBlock[] = [];
  readonly stateChanges = new Map<string, Json>();
  /** Why it was stopped, as a phrase that follows "because". */
  stoppedBecause: string | undefined;
  readonly #controller = new Aborter();
  /** Ends the wait that the call is in. Its steps follow one another, so there is at most one. */
  #interrupt: ((stopped: CallStopped) => void) | undefined;

  constructor(block: ToolUseBlock, run: RunScope) {
    this.block = dispatched(block);
    this.run = run;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The input to go on with: the one that was started or put to a person, else the model's. */
  get latestInput(): JsonObject {
    const record = this.run.view.call(this.block.id);
    // Of the calls that were logged without their secrets, only those with the model's own input run again.
    if (record?.started?.isRedacted) return this.block.input;
    return record?.started?.input ?? record?.approvals[0]?.input ?? this.block.input;
  }

  isModelsOwn(input: JsonObject): boolean {
    return input === this.block.input || JSON.stringify(input) === JSON.stringify(this.block.input);
  }

  stop(because: string): void {
    if (this.stoppedBecause !== undefined) return;
    this.stoppedBecause = because;
    this.#controller.abort(new DOMException(`The call was stopped because ${because}.`, "AbortError"));
    this.#interrupt?.(new CallStopped(because));
  }

  /** Waits for `work`, or throws `CallStopped` without waiting for work that ignores the signal. */
  unlessStopped<T>(work: Awaitable<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      Promise.resolve(work).then(resolve, reject);
      this.#interrupt = reject;
      if (this.stoppedBecause !== undefined) reject(new CallStopped(this.stoppedBecause));
    });
  }
}
