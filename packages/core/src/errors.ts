import type { Failure, FailureKind } from "./failure.js";
import type { RunSummary } from "./outcome.js";

/** Stable: hosts may branch on these. */
export type ErrorCode =
  | FailureKind
  | "invalid_option"
  | "invalid_tool"
  | "invalid_prompt"
  | "invalid_output"
  | "invalid_config"
  | "prompt_blocked"
  | "agent_closed"
  | "session_busy"
  | "session_not_found"
  | "approval_not_found"
  | "lease_lost"
  | "store_failed"
  | "log_corrupt"
  | "log_too_new"
  | "sandbox_unavailable"
  | "task_refused"
  | "backend_failed"
  | "extension_failed";

// A CommonJS host can hold a second copy of this package, so errors are known by brand.
const AGENT_ERROR = Symbol.for("halyard.AgentError");
const MODEL_ERROR = Symbol.for("halyard.ModelError");

function hasBrand(value: unknown, brand: symbol): boolean {
  return typeof value === "object" && value !== null && brand in value;
}

/** Misuse of the API, or a failed run. `instanceof` works across copies of the package. */
export class AgentError extends Error {
  static override [Symbol.hasInstance](value: unknown): value is AgentError {
    return hasBrand(value, AGENT_ERROR);
  }

  override readonly name = "AgentError";
  readonly code: ErrorCode;
  /** What the run had done when it failed. */
  readonly result: RunSummary | undefined;

  constructor(code: ErrorCode, message: string, details: { cause?: unknown; result?: RunSummary } = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    Object.defineProperty(this, AGENT_ERROR, { value: true });
    this.code = code;
    this.result = details.result;
  }
}

/** How a `callModel` reports a classified failure. Anything else that it throws fails the run at once. */
export class ModelError extends Error {
  static override [Symbol.hasInstance](value: unknown): value is ModelError {
    return hasBrand(value, MODEL_ERROR);
  }

  override readonly name = "ModelError";
  readonly failure: Failure;

  constructor(failure: Failure, options?: ErrorOptions) {
    super(failure.message, options);
    Object.defineProperty(this, MODEL_ERROR, { value: true });
    this.failure = failure;
  }
}

export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  const { message, name } = error as Partial<Error>;
  return String(message || name || "an error without a message");
}
