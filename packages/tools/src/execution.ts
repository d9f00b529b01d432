import { messageOf, systemClock, wrapped } from "@halyard/core";
import { CallStopped, type PendingCall } from "./pending-call.js";
import { afterTool, aroundTool, type ToolCall } from "./points.js";
import { isSuspension, resultOf, type Suspension, type ToolResult } from "./result.js";

/** How long a stopped call has to wind down, in real time, before it is given up on. */
const WIND_DOWN_MS = 400;

export interface Executed {
  readonly result: ToolResult;
  readonly isStillRunning?: boolean;
}

/** Step 5: calls the tool, and tells the truth about a call that was stopped. */
export async function execute(pending: PendingCall, call: ToolCall): Promise<Executed | Suspension> {
  const { run } = pending;
  const { timeoutMs } = call.tool;
  if (pending.stoppedBecause !== undefined) return failed(`Not run, because ${pending.stoppedBecause}.`);
  const cancelTimer =
    timeoutMs && run.deps.clock.setTimer(timeoutMs, () => pending.stop(`it took longer than ${timeoutMs} ms`));
  const settled = invoke(pending, call);
  try {
    return await pending.unlessStopped(settled);
  } catch (error) {
    if (!(error instanceof CallStopped)) throw error;
    return await windDown(settled, pending);
  } finally {
    if (cancelTimer) cancelTimer();
  }
}

async function invoke(pending: PendingCall, call: ToolCall): Promise<Executed | Suspension> {
  const { run } = pending;
  try {
    const returned = await wrapped(run.handlers(aroundTool), callTool, run)(call);
    return isSuspension(returned) ? returned : converted(returned);
  } catch (error) {
    return failed(pending.stoppedBecause === undefined ? messageOf(error) : stoppedText(pending, call, error));
  }
}

async function callTool({ tool, value, context }: ToolCall): Promise<unknown> {
  return await tool.call(value, context);
}

function windDown(settled: Promise<Executed | Suspension>, pending: PendingCall): Promise<Executed | Suspension> {
  const text =
    `This call was asked to stop because ${pending.stoppedBecause}, and it has not answered. ` +
    "It may still be running, and its outcome is unknown.";
  return new Promise((resolve) => {
    const cancelTimer = systemClock.setTimer(WIND_DOWN_MS, () => resolve({ ...failed(text), isStillRunning: true }));
    void settled.then(resolve).then(cancelTimer);
  });
}

function stoppedText({ stoppedBecause, signal }: PendingCall, call: ToolCall, error: unknown): string {
  const effects = call.isReadOnly ? "" : " It may have done part of its work.";
  const isPlainAbort = error === signal.reason || (error as Partial<Error> | undefined)?.name === "AbortError";
  return `Stopped, because ${stoppedBecause}.${effects}${isPlainAbort ? "" : `\n${messageOf(error)}`}`;
}

function converted(returned: unknown): Executed {
  try {
    return { result: resultOf(returned) };
  } catch (error) {
    return failed(`The tool ran, but its result cannot be written as JSON: ${messageOf(error)}`);
  }
}

function failed(content: string): Executed {
  return { result: { content, isError: true } };
}

/** Step 6: each handler sees the result that those before it left. */
export async function reviewed(
  pending: PendingCall,
  call: ToolCall,
  first: ToolResult,
  durationMs: number,
): Promise<ToolResult> {
  let result = first;
  try {
    for (const handle of pending.run.handlers(afterTool)) {
      const given = handle({ call, result, durationMs }, pending.run);
      const answer = given && (await given);
      if (!answer) continue;
      pending.attachments.push(...(answer.attachments ?? []));
      result = answer.result ?? result;
    }
    return result;
  } catch (error) {
    // The handler may be the one that removes secrets.
    return failed(`The tool ran, but its result is withheld because a check of it failed: ${messageOf(error)}`).result;
  }
}
