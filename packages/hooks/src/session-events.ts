import { basename } from "node:path";
import { type Ending, type EntryDraft, type RunScope, textBlock } from "@halyard/core";
import { type Answer, contextsOf } from "./answer.js";
import type { Hook } from "./config.js";
import type { Dispatcher } from "./dispatcher.js";
import type { EventFields } from "./events.js";
import { fileChanges, watch } from "./file-watch.js";
import { HookSession } from "./hook-session.js";
import { type Occasion, occasionOf } from "./occasion.js";
import { queued } from "./queued.js";
import { isAsync, runHook } from "./run-hook.js";
import type { HookSettings } from "./types.js";

const EVENTS_WITH_STATE = ["Setup", "SessionStart", "SessionEnd", "FileChanged", "CwdChanged"];
/** A server that gives each session a directory of its own must not grow. */
const MAX_DIRECTORIES_REMEMBERED = 1000;
const RECENT_ENTRIES = 20;

/** Setup, SessionStart, FileChanged and SessionEnd. A subagent has none of them. */
export class SessionEvents {
  readonly #dispatcher: Dispatcher;
  readonly #setupTrigger: string;
  /** Sessions that start together wait for the same Setup. */
  readonly #setups = new Map<string, Promise<Answer[]>>();

  constructor(dispatcher: Dispatcher, { setupTrigger = "init" }: HookSettings) {
    this.#dispatcher = dispatcher;
    this.#setupTrigger = setupTrigger;
  }

  async beforeRun(isNewSession: boolean, run: RunScope): Promise<EntryDraft[]> {
    const { registry } = this.#dispatcher;
    const isNeeded = EVENTS_WITH_STATE.some((event) => registry.hooksOf(run, event).length > 0);
    if (run.parent || !isNeeded) return [];
    const session = HookSession.of(run);
    if (session.hasStarted) return [];
    const fromSetup = await this.#setUp(run);
    const fromStart = await this.start(run, isNewSession ? "startup" : (await isFreshFork(run)) ? "fork" : "resume");
    session.hasStarted = !run.signal.aborted;
    return [...contextsOf(fromSetup).map((text) => queued(run, text)), ...fromStart];
  }

  /** What the hooks say is queued, since a resumed run may still have calls to answer first. */
  async start(run: RunScope, source: EventFields["SessionStart"]["source"]): Promise<EntryDraft[]> {
    const answers = await this.#dispatcher.fire(run, "SessionStart", { source, model: run.settings.model });
    const openings = source === "startup" ? answers.flatMap(({ specific }) => specific?.initialUserMessage || []) : [];
    return [
      ...contextsOf(answers).map((text) => queued(run, text)),
      ...openings.map((text) => ({ ...queued(run, text), content: [textBlock(text)] })),
    ];
  }

  async #setUp(run: RunScope): Promise<Answer[]> {
    const fields = { trigger: this.#setupTrigger };
    if (this.#dispatcher.matchingFields(run, "Setup", fields).length === 0) return [];
    const key = JSON.stringify([run.session.tenant, run.view.cwd]);
    const setup = this.#setups.get(key) ?? this.#dispatcher.fire(run, "Setup", fields);
    this.#setups.set(key, setup);
    if (this.#setups.size > MAX_DIRECTORIES_REMEMBERED) this.#setups.delete(this.#setups.keys().next().value as string);
    const answers = await setup;
    // It may have been cut short.
    if (run.signal.aborted) this.#setups.delete(key);
    for (const { env } of answers) if (env) HookSession.of(run).export(env);
    return answers;
  }

  /** Gives what the hooks say of the files that have changed. */
  async checkFiles(run: RunScope): Promise<string[]> {
    const all = run.parent ? [] : this.#dispatcher.registry.hooksOf(run, "FileChanged");
    if (all.length === 0) return [];
    const changes = await fileChanges(run);
    await watch(run, all.flatMap(({ matcher }) => matcher.split("|").map((name) => name.trim())).filter(isFileName));
    const contexts: string[] = [];
    for (const change of changes) {
      const names = [basename(change.file_path), change.file_path];
      const hooks = this.#dispatcher.matching(run, "FileChanged", names).filter(({ handler }) => !handler.if);
      contexts.push(...contextsOf(await this.#dispatcher.run(hooks, run, "FileChanged", change)));
    }
    return contexts;
  }

  /** Gets SessionEnd ready, since no run may be there when the session is let go. */
  afterRun({ status }: Ending, run: RunScope): void {
    if (run.parent) return;
    const dispatcher = this.#dispatcher;
    const fields = { reason: "other" };
    const hooks = status === "paused" ? [] : dispatcher.matchingFields(run, "SessionEnd", fields);
    const session = hooks.length > 0 ? HookSession.of(run) : HookSession.ifUsed(run);
    if (!session) return;
    const occasion = { ...occasionOf(run, "SessionEnd", fields, dispatcher.services), run: undefined };
    session.end = farewell(dispatcher, hooks, occasion);
  }
}

/** Whether no run has ended since the session was forked. Only a few entries can lie between that and now. */
async function isFreshFork({ store, session, view }: RunScope): Promise<boolean> {
  const recent = await store.read(session, { after: Math.max(0, view.seq - RECENT_ENTRIES) });
  const mark = recent.findLast(
    (entry) => entry.type === "run_ended" || (entry.type === "noted" && entry.name === "forked"),
  );
  return mark?.type === "noted";
}

function isFileName(name: string): boolean {
  return name !== "" && !name.includes("*");
}

/** A function of its own, so that the closure cannot hold the run. */
function farewell(dispatcher: Dispatcher, hooks: readonly Hook[], occasion: Occasion): HookSession["end"] {
  return (run) =>
    Promise.all(
      hooks.map(async (hook) => {
        const running = runHook(hook, { ...occasion, run }, dispatcher.background.signal, dispatcher);
        dispatcher.background.track(running);
        if (!isAsync(hook)) await running;
      }),
    );
}
