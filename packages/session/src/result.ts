import type { RunSummary } from "@halyard/core";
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
