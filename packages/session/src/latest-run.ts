import type { LogEntry, RunStatus, View } from "@halyard/core";

/** Where a session's latest run stands, and where in the log it lies. */
export interface LatestRun {
  readonly runId: string;
  /** "running" also covers a run whose process has died. */
  readonly status: RunStatus | "running";
  /** That of its `run_started`. Read the run with `events({ after: startSeq - 1 })`. */
  readonly startSeq: number;
  /** That of its latest entry. */
  readonly lastSeq: number;
}

export function latestRunIn({ run, seq }: View): LatestRun | undefined {
  if (!run) return undefined;
  const { started, ended } = run;
  const status = ended?.status ?? "running";
  const isOver = status !== "running" && status !== "paused";
  const lastSeq = isOver ? (ended as LogEntry).seq : seq;
  return { runId: started.runId, status, startSeq: (started as LogEntry).seq, lastSeq };
}
