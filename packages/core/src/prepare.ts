import { userMessage } from "./entries.js";
import type { ModelRequest } from "./model.js";
import type { Ending } from "./outcome.js";
import { type PrepareAnswer, prepare } from "./points.js";
import { promptUpdates } from "./prompt.js";
import type { RunScope } from "./scope.js";

/** Room for long answers and thinking, with some left to escalate into. */
const DEFAULT_MAX_OUTPUT_TOKENS = 64_000;

/** The default `prepare`: delivers news, consults the handlers, and builds the request from the view. */
export async function prepareRequest(run: RunScope): Promise<ModelRequest | Ending> {
  const updates = await promptUpdates(run, "turn");
  if (updates.length > 0) await run.append(...updates);
  if (run.view.queuedInput.size > 0) await deliverQueuedInput(run);

  let overrides: PrepareAnswer["request"];
  let request = currentRequest(run);
  let builtAtSeq = run.view.seq;
  for (const handle of run.handlers(prepare)) {
    const given = handle({ request }, run);
    const answer = given && (await given);
    if (answer?.append) await run.append(...answer.append);
    if (answer?.end) return answer.end;
    if (!answer?.request && run.view.seq === builtAtSeq) continue;
    overrides = { ...overrides, ...answer?.request };
    request = currentRequest(run, overrides);
    builtAtSeq = run.view.seq;
  }

  // A handler may have taken long, as a summary does, and a user may have spoken meanwhile.
  if (run.view.queuedInput.size === 0) return request;
  await deliverQueuedInput(run);
  return currentRequest(run, overrides);
}

/** The request that the view stands for. A side request that extends it reads the conversation's cache. */
export function currentRequest(run: RunScope, overrides?: PrepareAnswer["request"]): ModelRequest {
  const { view } = run;
  const settings = { ...run.settings, ...view.run?.settings, ...overrides };
  const { maxOutputTokens: ceiling, toolReferences } = run.deps.modelFacts(settings.model);
  const isPaused = view.messages.at(-1)?.role === "assistant";
  const resumption = isPaused ? view.lastReply?.response.stop_details?.resumption : undefined;
  return {
    system: view.prompt?.system ?? [],
    tools: toolReferences ? view.tools.all : view.tools.loaded,
    cacheBoundaries: view.transcript.boundaries,
    serverClearing: view.transcript.serverClearing,
    previousReplyId: view.lastReply?.response.id,
    containerId: view.containerId,
    resumptionToken: resumption?.type === "available" ? resumption.token : undefined,
    ...settings,
    maxOutputTokens: Math.min(settings.maxOutputTokens ?? DEFAULT_MAX_OUTPUT_TOKENS, ceiling),
    messages: view.messages.slice(),
  };
}

export async function deliverQueuedInput(run: RunScope): Promise<void> {
  if (run.view.queuedInput.size === 0) return;
  const queued = [...run.view.queuedInput.values()];
  await run.append(...queued.map(({ content, origin, inputId }) => ({ ...userMessage(content, origin), inputId })));
}
