import { resolve } from "node:path";
import type { Env, EventOf, Extension, Json, JsonObject, ResultContent } from "@halyard/core";
import { createDeps, memoryStore, on, openLog, query, textOf } from "@halyard/core";
import { type AnyTool, answerAsk, toolDeps } from "@halyard/tools";

export interface TestToolOptions {
  readonly context?: unknown;
  readonly cwd?: string;
  readonly env?: Env;
  readonly signal?: AbortSignal;
  /** How to answer if the call asks. Default: "allow". */
  readonly answer?: "allow" | "deny";
  readonly extensions?: readonly Extension[];
}

export interface TestToolResult {
  /** What the model would get, and its text. */
  readonly content: ResultContent;
  readonly text: string;
  readonly isError: boolean;
  readonly data: Json | undefined;
  readonly progress: readonly Json[];
  /** Whether the call needed approval. */
  readonly asked: boolean;
}

/** Runs one call through the real pipeline: schema, validation, authorization, execution and the result budget. */
export async function testTool(
  tool: AnyTool,
  input: JsonObject,
  options: TestToolOptions = {},
): Promise<TestToolResult> {
  const { context, cwd = ".", env, signal, answer = "allow", extensions = [] } = options;
  let asked = false;
  const approver = on(answerAsk, () => {
    asked = true;
    return { behavior: answer };
  });
  const deps = createDeps({
    ...toolDeps([tool]),
    callModel: () => ({ content: [{ type: "tool_use", id: "call", name: tool.name, input }] }),
    extensions: [...extensions, { name: "test-approver", handlers: [approver] }],
  });
  const log = await openLog({ store: memoryStore(), session: { tenant: "", id: "test" } }, deps);
  const setup = { cwd: resolve(cwd), context: context as Json | undefined };

  const progress: Json[] = [];
  let finished: EventOf<"tool_finished"> | undefined;
  for await (const event of query(
    { log, prompt: "Test", settings: { model: "test" }, maxTurns: 1, setup, env, signal },
    deps,
  )) {
    if (event.type === "tool_progress") progress.push(event.progress);
    if (event.type === "tool_finished") finished = event;
  }
  if (!finished) throw new Error(`${tool.name} gave no result: the call was aborted before it began, or it paused.`);
  const { content, isError, data } = finished;
  return { content, text: textOf(content, "\n"), isError, data, progress, asked };
}
