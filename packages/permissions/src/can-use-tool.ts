import { type ApprovalAnswer, type Awaitable, copyJson, type Extension, type JsonObject, on } from "@halyard/core";
import { answerAsk } from "@halyard/tools";
import { ruleProblem } from "./rule.js";

export interface PermissionRequest {
  readonly signal: AbortSignal;
  readonly toolUseId: string;
  readonly sessionId: string;
  readonly context: unknown;
  /** Why the call needs approval. */
  readonly reason: string;
  /** The call in words. */
  readonly summary: string;
  readonly suggestedRules: readonly string[];
}

export type PermissionAnswer = ApprovalAnswer | { readonly behavior: "pause"; readonly expiresAt?: number };

/** Answers the calls that ask. It is not consulted on calls that are already allowed or denied. */
export type CanUseTool = (
  toolName: string,
  input: JsonObject,
  request: PermissionRequest,
) => Awaitable<PermissionAnswer>;

export function askHost(canUseTool: CanUseTool): Extension {
  return {
    name: "can-use-tool",
    handlers: [
      on(answerAsk, async ({ call, approval }) => {
        const { signal, toolUseId, sessionId, context } = call.context;
        const { reason, summary, suggestedRules = [] } = approval;
        const request = { signal, toolUseId, sessionId, context, reason, summary, suggestedRules };
        const answer = await canUseTool(call.tool.name, copyJson(call.input), request);
        for (const rule of (answer?.behavior === "allow" && answer.saveRules) || []) {
          const problem = ruleProblem(rule, "allow");
          if (problem) throw new TypeError(`the rule to save, ${JSON.stringify(rule)}, ${problem}`);
        }
        return answer ?? { behavior: "deny", message: "canUseTool gave no answer.", source: "error" };
      }),
    ],
  };
}
