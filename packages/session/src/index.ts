export type { RespondOutcome } from "./approvals.js";
export { type HubConfig, SessionHub } from "./hub.js";
export type { RunResult } from "./result.js";
export type { RunStream } from "./run-stream.js";
export type { OutputOf, RunOptions, Session, SessionOptions } from "./session.js";
