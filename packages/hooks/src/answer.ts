import { copyJson, type Env, type Json, type JsonObject, messageOf } from "@halyard/core";
import { traitsOf } from "./events.js";
import { checked, type Fields, flag, list, object, oneOf, required, text, texts } from "./fields.js";
import type { HookOutput, PermissionRequestDecision, SpecificOutput } from "./types.js";

type Specific = Omit<SpecificOutput<"PreToolUse">, "hookEventName"> & {
  readonly decision?: PermissionRequestDecision;
  readonly retry?: boolean;
  readonly updatedToolOutput?: Json;
  readonly updatedMCPToolOutput?: Json;
  readonly updatedPrompt?: string;
  readonly initialUserMessage?: string;
  readonly watchPaths?: readonly string[];
};

/** What one hook said, whatever its type. An empty one is no opinion. */
export interface Answer {
  /** Why it objects. */
  readonly block?: string | undefined;
  /** The block is the hook's failure, and not its judgement. */
  readonly hasFailed?: boolean | undefined;
  /** Why it approves. */
  readonly approval?: string | undefined;
  /** Why the whole run must end. */
  readonly halt?: string | undefined;
  readonly context?: string | undefined;
  readonly systemMessage?: string | undefined;
  readonly specific?: Specific | undefined;
  /** What it exported to CLAUDE_ENV_FILE. */
  readonly env?: Env | undefined;
}

const MAX_TEXT_CHARS = 10_000;
const NO_REASON = "A hook blocked it and gave no reason.";

const OUTPUT_FIELDS: Fields = {
  continue: flag,
  stopReason: text,
  systemMessage: text,
  decision: oneOf("approve", "block"),
  reason: text,
  hookSpecificOutput: object,
  // Unknown fields are ignored, but these would be a verdict that is lost.
  permissionDecision: { expected: "inside hookSpecificOutput", fits: () => false },
  behavior: { expected: "inside hookSpecificOutput.decision", fits: () => false },
  updatedInput: { expected: "inside hookSpecificOutput", fits: () => false },
};

const SPECIFIC_FIELDS: Fields = {
  additionalContext: text,
  permissionDecision: oneOf("allow", "deny", "ask", "defer"),
  permissionDecisionReason: text,
  updatedInput: object,
  updatedPrompt: text,
  initialUserMessage: text,
  watchPaths: texts,
  retry: flag,
};

const DECISION_FIELDS: Fields = {
  behavior: required(oneOf("allow", "deny")),
  message: text,
  updatedInput: object,
  updatedPermissions: list,
};

export function capped(given: string | undefined): string | undefined {
  const trimmed = given?.trim();
  if (!trimmed) return undefined;
  const cut = trimmed.length > MAX_TEXT_CHARS ? `${trimmed.slice(0, MAX_TEXT_CHARS)}\n[The rest is cut.]` : trimmed;
  return cut.toWellFormed();
}

export function blocked(reason: string | undefined): Answer {
  return { block: capped(reason) ?? NO_REASON };
}

/** Throws if a field is wrong, so that a typo in a verdict does not read as silence. */
export function answerFromOutput(value: unknown, event: string): Answer {
  const output = checked<HookOutput>(copyJson(value), OUTPUT_FIELDS, "output");
  const fields = { ...SPECIFIC_FIELDS, hookEventName: oneOf(event, ...(event === "SubagentStop" ? ["Stop"] : [])) };
  const specific =
    output.hookSpecificOutput && checked<Specific>(output.hookSpecificOutput, fields, "hookSpecificOutput");
  if (specific?.decision !== undefined) checked(specific.decision, DECISION_FIELDS, "hookSpecificOutput.decision");
  const reason = specific?.permissionDecisionReason ?? output.reason;
  const approves = output.decision === "approve" || specific?.permissionDecision === "allow";
  return {
    ...((output.decision === "block" || specific?.permissionDecision === "deny") && blocked(reason)),
    approval: approves ? (capped(reason) ?? "A hook allowed it.") : undefined,
    halt: output.continue === false ? (capped(output.stopReason) ?? "A hook stopped the run.") : undefined,
    context: capped(specific?.additionalContext),
    systemMessage: capped(output.systemMessage),
    specific,
  };
}

const LOOKS_LIKE_JSON = /^\{\s*(["']|$)|^\{.*\}$|"(permissionDecision|decision)"\s*:/s;

/** What a program printed. Throws if that was meant as JSON and is none. */
export function answerFromText(printed: string, event: string): Answer {
  const trimmed = printed.trim();
  const { takesText, isGuard } = traitsOf(event);
  // Text for the model may well quote JSON.
  const isPlain = takesText && !isGuard ? !trimmed.startsWith("{") : !LOOKS_LIKE_JSON.test(trimmed);
  if (isPlain) return takesText ? { context: capped(trimmed) } : {};
  let value: JsonObject;
  try {
    value = JSON.parse(trimmed);
  } catch (error) {
    throw new SyntaxError(`it printed broken JSON (${messageOf(error)})`);
  }
  return answerFromOutput(value, event);
}

/** The reasons of all that block, or nothing. */
export function blockOf(answers: readonly Answer[]): string | undefined {
  return answers.flatMap(({ block }) => block ?? []).join("\n") || undefined;
}

export function contextsOf(answers: readonly Answer[]): string[] {
  return answers.flatMap(({ context }) => context ?? []);
}
