import {
  abortable,
  isRecord,
  type JsonObject,
  messageOf,
  onAbort,
  type RunScope,
  reachMilestone,
  warning,
} from "@halyard/core";
import type { ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import type { Elicitation, ElicitationAnswer, McpSettings } from "./options.js";

/** A request that is under way. */
export interface Caller {
  readonly run: RunScope;
  readonly signal: AbortSignal;
}

interface Question {
  readonly server: string;
  readonly params: ElicitRequestParams;
  readonly signal: AbortSignal;
}

const CANCEL = { action: "cancel" } as const;
const DECLINE = { action: "decline" } as const;

/** A question does not say which request it is about, so it goes to those who have one under way. */
export async function answerElicitation(
  question: Question,
  callers: readonly Caller[],
  askHost: McpSettings["onElicitation"],
): Promise<ElicitResult> {
  const runs = [...new Set(callers.map(({ run }) => run))];
  const unwanted = new AbortController();
  const stopListening = [question, ...callers].map(({ signal }) =>
    onAbort(signal, () => {
      if (question.signal.aborted || callers.every((caller) => caller.signal.aborted)) unwanted.abort();
    }),
  );
  try {
    const { action, content } = await abortable(
      ask({ ...question, signal: unwanted.signal }, runs, askHost),
      unwanted.signal,
    );
    return action === "accept" && question.params.mode !== "url" ? { action, content: { ...content } } : { action };
  } catch (error) {
    const message = `A question from the MCP server "${question.server}" was cancelled: ${messageOf(error)}`;
    if (!unwanted.signal.aborted) for (const run of runs) run.emit(warning("mcp_elicitation", message));
    return CANCEL;
  } finally {
    for (const stop of stopListening) stop();
  }
}

async function ask(
  { server, params, signal }: Question,
  runs: readonly RunScope[],
  askHost: McpSettings["onElicitation"],
): Promise<ElicitationAnswer> {
  const [first] = runs;
  if (!first) return CANCEL;
  const { tenant, id } = first.session;
  if (runs.some(({ session }) => session.tenant !== tenant)) {
    throw new Error("several tenants are using it at once. Give `server` as a function, so that each has its own.");
  }
  const { message } = params;
  const asked = { server, tenant, sessionId: runs.length === 1 ? id : undefined, message };
  const elicitation: Elicitation =
    params.mode === "url"
      ? { ...asked, mode: "url", url: params.url }
      : { ...asked, mode: "form", requestedSchema: params.requestedSchema as JsonObject };
  const { mode } = elicitation;
  const detail = mode === "url" ? { url: elicitation.url } : { requested_schema: elicitation.requestedSchema };

  const fromHooks = await consultHooks(runs, "Elicitation", { mcp_server_name: server, message, mode, ...detail });
  const answer = fromHooks ?? (await askHost?.(elicitation, { signal }));
  if (!isAnswer(answer)) {
    throw new Error(askHost ? "`onElicitation` gave no `action`." : "nobody answers. Set `mcp.onElicitation`.");
  }
  const result = { mcp_server_name: server, mode, action: answer.action, content: answer.content };
  return (await consultHooks(runs, "ElicitationResult", result)) ?? answer;
}

/** Any session's hooks may refuse, but only those of the one that was asked may answer. */
async function consultHooks(
  runs: readonly RunScope[],
  name: string,
  fields: JsonObject,
): Promise<ElicitationAnswer | undefined> {
  const answers = await Promise.all(runs.map((run) => reachMilestone(run, name, fields)));
  if (answers.some(({ block, output }) => block !== undefined || output?.action === "decline")) return DECLINE;
  const output = answers.length === 1 ? answers[0]?.output : undefined;
  return isAnswer(output) ? output : undefined;
}

function isAnswer(value: unknown): value is ElicitationAnswer {
  return isRecord(value) && ["accept", "decline", "cancel"].includes(value.action as string);
}
