import { isRecord, type Json, type JsonObject } from "@halyard/core";
import { type Answer, answerFromText, capped } from "./answer.js";
import { type Occasion, runOf } from "./occasion.js";
import type { HookServices, McpToolHook } from "./types.js";

export async function runMcpHook(
  { server, tool, input: template = {} }: McpToolHook,
  occasion: Occasion,
  { callMcpTool }: HookServices,
  signal: AbortSignal,
): Promise<Answer> {
  const input = filled(template, occasion.input) as JsonObject;
  const { text, isError } = await callMcpTool(runOf(occasion), { server, tool, input, signal });
  if (isError) throw new Error(`the tool reported an error: ${capped(text)}`);
  return answerFromText(text, occasion.event);
}

/** Puts the hook's input in the place of each `${tool_input.file_path}` and the like. */
function filled(template: Json | undefined, input: JsonObject): Json | undefined {
  if (Array.isArray(template)) return template.map((item) => filled(item, input) ?? null);
  if (isRecord(template)) {
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, filled(item as Json, input)]));
  }
  if (typeof template !== "string") return template;
  return template.replace(/\$\{([\w.]+)\}/g, (_, path: string) => {
    const value = path.split(".").reduce<unknown>((at, key) => (isRecord(at) ? at[key] : undefined), input);
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  });
}
