import { abortable, copyJson, isRecord, messageOf, onAbort, warning } from "@halyard/core";
import { type Answer, answerFromOutput } from "./answer.js";
import type { Background } from "./background.js";
import { runCommandHook } from "./command-hook.js";
import { type Hook, labelOf } from "./config.js";
import { CLOSING_SECONDS, traitsOf } from "./events.js";
import { runHttpHook } from "./http-hook.js";
import { runMcpHook } from "./mcp-hook.js";
import { runModelHook } from "./model-hook.js";
import type { Occasion } from "./occasion.js";
import type { HookHandler, HookInput, HookServices } from "./types.js";

export interface Runner {
  readonly services: HookServices;
  readonly background: Background;
}

const DEFAULT_SECONDS = 600;
const SECONDS_BY_TYPE: Partial<Record<HookHandler["type"], number>> = { prompt: 30, agent: 60 };
const MAX_SESSION_END_SECONDS = 60;

export function isAsync({ handler }: Hook): boolean {
  return handler.async === true || handler.asyncRewake === true;
}

/** Never throws: a failure becomes a warning, and for a guard a block as well. */
export async function runHook(hook: Hook, occasion: Occasion, outer: AbortSignal, runner: Runner): Promise<Answer> {
  const { handler, layer } = hook;
  const { event, run, clock } = occasion;
  const controller = new AbortController();
  // What follows an interruption still gets its hooks, briefly.
  const isClosing = outer.aborted;
  const seconds = Math.min(timeoutOf(handler, event), isClosing ? CLOSING_SECONDS : Infinity);
  const cancelTimer = clock.setTimer(seconds * 1000, () =>
    controller.abort(new Error(`it timed out after ${seconds} s`)),
  );
  const stopListening = onAbort(isClosing ? undefined : outer, () => controller.abort(new Error("it was interrupted")));
  try {
    const own = layer.variables ? { ...occasion, env: { ...occasion.env, ...layer.variables } } : occasion;
    return await invoke(handler, own, controller.signal, runner);
  } catch (error) {
    const cause = messageOf(controller.signal.aborted ? controller.signal.reason : error);
    const problem = `The ${event} hook ${labelOf(handler)} failed: ${cause}`.toWellFormed();
    if (isClosing || !outer.aborted) run?.emit(warning("hook_failed", problem));
    const onFailure = handler.onFailure ?? (traitsOf(event).isGuard ? "block" : "warn");
    return onFailure === "block" && !isAsync(hook) ? { block: problem, hasFailed: true } : {};
  } finally {
    cancelTimer();
    stopListening();
  }
}

function timeoutOf({ timeout, type }: HookHandler, event: string): number {
  const seconds = timeout ?? Math.min(SECONDS_BY_TYPE[type] ?? DEFAULT_SECONDS, traitsOf(event).timeout ?? Infinity);
  return event === "SessionEnd" ? Math.min(seconds, MAX_SESSION_END_SECONDS) : seconds;
}

async function invoke(handler: HookHandler, occasion: Occasion, signal: AbortSignal, runner: Runner): Promise<Answer> {
  switch (handler.type) {
    case "callback": {
      // A copy, so that it cannot change history or what another hook sees.
      const input = copyJson(occasion.input) as unknown as HookInput;
      const output = await abortable(handler.callback(input, { signal, context: copyJson(occasion.context) }), signal);
      // An arrow function that only logs returns whatever `push` does.
      return isRecord(output) ? answerFromOutput(output, occasion.event) : {};
    }
    case "command":
      return runCommandHook(handler, occasion, { ...runner, signal });
    case "http":
      return runHttpHook(handler, occasion, await runner.services.childEnv(occasion.env), signal);
    case "mcp_tool":
      return abortable(runMcpHook(handler, occasion, runner.services, signal), signal);
    case "prompt":
    case "agent":
      return abortable(runModelHook(handler, occasion, signal), signal);
  }
}
