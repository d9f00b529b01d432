import {
  type AgentEvent,
  afterRun,
  beforeRun,
  beforeStop,
  type ConfigLayer,
  configLayers,
  type Extension,
  input,
  type JsonObject,
  type Milestone,
  type MilestoneAnswer,
  milestone,
  observe,
  on,
  prepare,
  type RunScope,
  reminder,
} from "@halyard/core";
import { afterTool, answerAsk, beforeTool, type ToolCall } from "@halyard/tools";
import { blockOf, contextsOf } from "./answer.js";
import { Dispatcher } from "./dispatcher.js";
import { HookSession } from "./hook-session.js";
import { permissionDenied, permissionRequest } from "./permission-events.js";
import { postToolBatch, postToolUse } from "./post-tool-use.js";
import { preToolUse } from "./pre-tool-use.js";
import { SessionEvents } from "./session-events.js";
import { postModelReply, runEnded, stop, userPromptSubmit } from "./turn-events.js";
import type { HookServices, HookSettings } from "./types.js";

const DEFAULT_MAX_STOP_BLOCKS = 8;

/** The calls of the current reply, and the PermissionDenied hooks that the next request waits for. */
const batch = (): { calls: Map<string, ToolCall>; denials: Promise<void>[] } => ({ calls: new Map(), denials: [] });

/** Fires the hooks of every config layer. */
export function hooks(services: HookServices, settings: HookSettings = {}): Extension {
  const dispatcher = new Dispatcher(services);
  const sessionEvents = new SessionEvents(dispatcher, settings);
  const { maxStopHookBlocks = DEFAULT_MAX_STOP_BLOCKS } = settings;

  async function onMilestone({ name, fields }: Milestone, run: RunScope): Promise<MilestoneAnswer> {
    const answers = await dispatcher.fire(run, name, fields);
    if (name === "PostCompact" && !run.parent) await run.append(...(await sessionEvents.start(run, "compact")));
    const output = answers.findLast(({ specific }) => specific)?.specific as JsonObject | undefined;
    return { block: blockOf(answers), context: contextsOf(answers), output };
  }

  function onEvent(event: AgentEvent, run: RunScope): void {
    if (event.type === "message" && event.origin === "model") postModelReply(dispatcher, event, run);
    if (event.type !== "permission_decided" || event.behavior !== "deny") return;
    const { calls, denials } = run.local(batch, batch);
    // The run may end before the hooks do, and what they say is then of no use.
    denials.push(permissionDenied(dispatcher, event, calls.get(event.toolUseId), run).catch(() => {}));
  }

  return {
    name: "hooks",
    handlers: [
      on(configLayers, exportedEnv),
      on(beforeRun, ({ isNewSession }, run) => sessionEvents.beforeRun(isNewSession, run)),
      on(input, ({ content }, run) => userPromptSubmit(dispatcher, content, run)),
      on(prepare, async (_, run) => {
        const { calls, denials } = run.local(batch, batch);
        calls.clear();
        await Promise.all(denials.splice(0));
        const fromFiles = await sessionEvents.checkFiles(run);
        const fromBatch = await postToolBatch(dispatcher, run);
        const notes = [...fromFiles, ...fromBatch];
        return notes.length > 0 ? { append: notes.map(reminder) } : undefined;
      }),
      on(beforeTool, async (call, run) => {
        const answer = await preToolUse(dispatcher, call, run);
        run.local(batch, batch).calls.set(call.id, answer?.input ? { ...call, input: answer.input } : call);
        return answer;
      }),
      on(answerAsk, (ask, run) => permissionRequest(dispatcher, ask, run)),
      on(afterTool, (finished, run) => postToolUse(dispatcher, finished, run)),
      on(beforeStop, ({ text }, run) => stop(dispatcher, text, maxStopHookBlocks, run)),
      on(afterRun, async (ending, run) => {
        // The error has been reported, and reading the hooks again would only repeat it.
        if (ending.reason === "invalid_config") return undefined;
        sessionEvents.afterRun(ending, run);
        await runEnded(dispatcher, ending, run);
        return undefined;
      }),
      on(milestone, onMilestone),
      on(observe, onEvent),
    ],
    close: () => dispatcher.background.close(),
  };
}

/** What hooks wrote to CLAUDE_ENV_FILE, which a subagent gets too. */
function exportedEnv(run: RunScope): ConfigLayer[] {
  const layer = HookSession.ifUsed(run)?.envLayer;
  return [...(layer ? [layer] : []), ...(run.parent ? exportedEnv(run.parent) : [])];
}
