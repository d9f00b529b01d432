import { type JsonObject, type RunScope, warning, withSequel } from "@halyard/core";
import type { Answer } from "./answer.js";
import { Background } from "./background.js";
import type { Hook } from "./config.js";
import { traitsOf } from "./events.js";
import { watch } from "./file-watch.js";
import { HookSession } from "./hook-session.js";
import { type Occasion, occasionOf } from "./occasion.js";
import { queued } from "./queued.js";
import { HookRegistry, onceKey, withoutDuplicates } from "./registry.js";
import { isAsync, type Runner, runHook } from "./run-hook.js";
import type { HookServices } from "./types.js";

/** Runs one agent's hooks, and applies the parts of an answer that mean the same for every event. */
export class Dispatcher implements Runner {
  readonly services: HookServices;
  readonly background = new Background();
  readonly registry = new HookRegistry();

  constructor(services: HookServices) {
    this.services = services;
  }

  /** The hooks whose matcher fits one of `names`. Without names, matchers are ignored. */
  matching(run: RunScope, event: string, names?: readonly string[]): Hook[] {
    return withoutDuplicates(this.registry.hooksOf(run, event).filter(({ matches }) => names?.some(matches) ?? true));
  }

  /** Those for an event that is about no tool call, which a hook with `if` cannot match. */
  matchingFields(run: RunScope, event: string, fields: JsonObject): Hook[] {
    const { matched } = traitsOf(event);
    const hooks = this.matching(run, event, matched ? [String(fields[matched] ?? "")] : undefined);
    return hooks.filter(({ handler }) => handler.if === undefined);
  }

  fire(run: RunScope, event: string, fields: JsonObject): Promise<Answer[]> {
    return this.run(this.matchingFields(run, event, fields), run, event, fields);
  }

  /** Fires an event that nothing waits for. */
  announce(run: RunScope, event: string, fields: JsonObject): void {
    const hooks = this.matchingFields(run, event, fields);
    if (hooks.length === 0) return;
    const occasion = occasionOf(run, event, fields, this.services);
    this.background.track(Promise.all(hooks.map((hook) => this.#runDetached(hook, occasion, run))));
  }

  /** Runs the hooks at once. The answers are in their order, and an async hook's is empty. */
  async run(hooks: Hook[], run: RunScope, event: string, fields: JsonObject, signal = run.signal): Promise<Answer[]> {
    if (hooks.length === 0) return [];
    const occasion = occasionOf(run, event, fields, this.services);
    const answering = Promise.all(
      hooks.map(async (hook) => {
        if (!isAsync(hook)) return this.#runOne(hook, occasion, run, signal);
        this.background.track(this.#runDetached(hook, occasion, run));
        return {};
      }),
    );
    // An aborted run does not wait for its hooks to be killed, and closing the agent must.
    this.background.track(answering);
    const answers = await answering;
    const message = answers.find(({ halt }) => halt !== undefined)?.halt;
    if (message !== undefined && event !== "Stop" && event !== "SubagentStop") halt(run, message);
    return answers;
  }

  async #runOne(hook: Hook, occasion: Occasion, run: RunScope, signal: AbortSignal): Promise<Answer> {
    if (isAsync(hook)) await spend(hook, run);
    const answer = await runHook(hook, occasion, signal, this);
    if (answer.systemMessage) run.emit(warning("hook_message", answer.systemMessage));
    if (answer.env) HookSession.of(run).export(answer.env);
    if (answer.specific?.watchPaths) await watch(run, answer.specific.watchPaths);
    // A guard that broke has not had its turn.
    if (!isAsync(hook) && !answer.hasFailed) await spend(hook, run);
    return answer;
  }

  async #runDetached(hook: Hook, occasion: Occasion, run: RunScope): Promise<void> {
    const { context, systemMessage, block } = await this.#runOne(hook, occasion, run, this.background.signal);
    const wakeUp = hook.handler.asyncRewake ? block : undefined;
    const text = [context, systemMessage, wakeUp].filter(Boolean).join("\n");
    if (text === "") return;
    const note = queued(run, text, wakeUp !== undefined);
    await (run.hasEnded ? withSequel(run, this.background.signal, (sequel) => sequel.append(note)) : run.append(note));
  }
}

async function spend(hook: Hook, run: RunScope): Promise<void> {
  const key = onceKey(hook);
  if (key && !run.hasEnded) await run.append({ type: "state_changed", state: { [key]: true } });
}

export function halt(run: RunScope, message: string): void {
  run.stop({ status: "aborted", reason: "hook_stopped", message });
}
