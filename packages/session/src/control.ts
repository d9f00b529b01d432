import type { EntryDraft, PermissionMode, Prompt, RunScope } from "@halyard/core";
import {
  AgentError,
  entriesOf,
  harnessInput,
  hasUnfinishedRun,
  input,
  isHandled,
  PERMISSION_MODE_STATE_KEY,
  PERMISSION_MODES,
  promptBlocks,
  screenInput,
  sessionExists,
} from "@halyard/core";
import { post, withView } from "./access.js";
import { Changes } from "./changes.js";
import type { Handle } from "./handle.js";
import type { ActorOptions } from "./options.js";
import { abortRequested, note } from "./requests.js";
import { tend, tendDetached } from "./tend.js";
import { mark } from "./waiting-marks.js";

// Control of a run that may be in this process, in another, or in none.

export async function steer(handle: Handle, prompt: Prompt, { by }: ActorOptions): Promise<void> {
  const { hub } = handle;
  const { newId } = await hub.config.deps();
  const { content, append } = await screened(handle, prompt);
  // Only the loop may add a message, so what the handlers add for the model waits with the steer.
  const companions = append.map((draft): EntryDraft => {
    if (draft.type !== "message" || draft.origin === "model") return draft;
    return harnessInput(newId(), draft.message.content as typeof content);
  });
  const queued = { type: "input_queued", inputId: newId(), origin: "user", content, needsReply: true, by } as const;
  await mark(handle, queued.inputId);
  for (const draft of [...companions, queued]) await post(handle, draft);
  tendDetached(handle);
}

async function screened(handle: Handle, prompt: Prompt): ReturnType<typeof screenInput> {
  const { hub, keyText, session, options } = handle;
  const content = promptBlocks(prompt);
  const screen = (run: RunScope): ReturnType<typeof screenInput> => screenInput(content, run);
  const live = hub.writers.get(keyText)?.scope;
  if (live?.view.run?.hasPrompt) return screen(live);
  const { extensions } = await hub.config.deps();
  const isScreened = isHandled(input, extensions);
  return isScreened ? hub.rehearse({ ...options, ...session }, screen, handle.layers) : { content, append: [] };
}

export async function setPermissionMode(handle: Handle, mode: PermissionMode, { by }: ActorOptions): Promise<void> {
  if (!PERMISSION_MODES.includes(mode)) {
    throw new AgentError("invalid_option", `The permission mode must be one of ${PERMISSION_MODES.join(", ")}.`);
  }
  if (by !== undefined) await post(handle, note("mode_requested", { mode, by }));
  await post(handle, { type: "state_changed", state: { [PERMISSION_MODE_STATE_KEY]: mode } });
}

/** Resolves when the current run has ended. */
export async function abort(handle: Handle, { by }: ActorOptions): Promise<void> {
  const local = handle.hub.firstInLine(handle.keyText);
  const isHere = local !== undefined && !local.isWaiting;
  if (isHere) {
    const run = local.writer?.view.run;
    if (run && !run.ended) local.writer?.record(abortRequested({ runId: run.started.runId, by }));
    await local.stream.abort();
    if (local.lastView && !hasUnfinishedRun(local.lastView)) return;
  }
  const stoppedRunId = isHere ? local.lastView?.run?.started.runId : undefined;
  const { runId, seq } = await withView(handle, (view) => ({
    runId: hasUnfinishedRun(view) ? view.run?.started.runId : undefined,
    seq: view.seq,
  }));
  if (runId === undefined || runId !== (stoppedRunId ?? runId)) return;
  await post(handle, abortRequested({ runId, by }));
  await untilEnded(handle, runId, seq);
}

async function untilEnded(handle: Handle, runId: string, afterSeq: number): Promise<void> {
  const changes = await Changes.of(handle);
  try {
    for (let seq = afterSeq; ; await changes.next()) {
      // If the run is paused or its owner has died, nobody else will end it.
      await tend(handle, { onlyAborts: true });
      for await (const entry of entriesOf(handle, seq)) {
        if (entry.type === "run_ended" && entry.runId === runId && entry.status !== "paused") return;
        seq = entry.seq;
      }
      if (!(await sessionExists(handle))) return;
    }
  } finally {
    changes.close();
  }
}
