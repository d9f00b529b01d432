import { AgentError, type ErrorCode, type RunSummary, summarize, View } from "@halyard/core";
import { type CompiledSchema, parseAnswer } from "@halyard/tools";
import type { Handle } from "./handle.js";
import type { Session } from "./session.js";

/** How a run came out. It serialises to JSON without `session`. A failed run throws `AgentError` instead. */
export type RunResult<Output = undefined> = Omit<RunSummary, "status" | "output"> & {
  readonly session: Session;
} & (
    | { readonly status: "completed"; readonly output: Output }
    | { readonly status: "paused" | "aborted" | "limit_reached"; readonly output: undefined }
  );

export function withSession<Output>(summary: RunSummary, session: Session): RunResult<Output> {
  return Object.defineProperty(summary, "session", { value: session }) as RunResult<Output>;
}

/** A logged run's result as its first caller got it: thrown if it failed, and with its output. */
export async function pastResult(result: RunSummary, schema: CompiledSchema | undefined): Promise<RunSummary> {
  const { status, reason, message = reason, text } = result;
  if (status === "failed") throw new AgentError(reason as ErrorCode, message, { result });
  if (status !== "completed" || !schema) return result;
  const parsed = await parseAnswer(text, schema);
  if (parsed.problems === undefined) return { ...result, output: parsed.value };
  throw new AgentError("invalid_output", `The logged answer does not fit outputSchema:\n${parsed.problems}`, {
    result,
  });
}

export function abortedWhileWaiting({ session }: Handle): RunSummary {
  return summarize(new View(), session.id, { status: "aborted", reason: "aborted" });
}
