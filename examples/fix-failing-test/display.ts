import { styleText } from "node:util";
import type { AgentEvent, EventOf } from "halyard";

const SHOWN_RESULT_LINES = 6;

/** Text from a model or a tool must not drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "�");
}

function print(style: Parameters<typeof styleText>[0], line: string): void {
  console.log(process.stdout.isTTY ? styleText(style, printable(line)) : printable(line));
}

export function show(event: AgentEvent): void {
  if (event.type === "text_delta") process.stdout.write(printable(event.text));
  else if (event.type === "request_started") console.log();
  else if (event.type === "tool_started") print("cyan", `\n● ${event.summary}`);
  else if (event.type === "tool_finished") showResult(event);
  else if (event.type === "warning") print("yellow", event.message);
  else if (event.type === "run_ended") showTotals(event);
}

function showResult({ toolName, content, isError, data }: EventOf<"tool_finished">): void {
  const { structuredPatch = [] } = (data ?? {}) as { structuredPatch?: { lines: string[] }[] };
  for (const line of structuredPatch.flatMap((hunk) => hunk.lines)) {
    print(line.startsWith("+") ? "green" : line.startsWith("-") ? "red" : "dim", `  ${line}`);
  }
  if (structuredPatch.length > 0 || typeof content !== "string") return;
  const lines = content.split("\n");
  if (lines.length > SHOWN_RESULT_LINES)
    lines.splice(SHOWN_RESULT_LINES, Infinity, `… ${lines.length - SHOWN_RESULT_LINES} more lines`);
  for (const line of lines) print(isError ? "red" : "dim", `  ${toolName} │ ${line}`);
}

function showTotals({ status, turns, usage, costUsd }: EventOf<"run_ended">): void {
  const input = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  const tokens = `${input} tokens in (${usage.cacheReadTokens} from cache), ${usage.outputTokens} out`;
  print("bold", `\n\n${status} in ${turns} turns · ${tokens} · $${costUsd.toFixed(4)}`);
}
