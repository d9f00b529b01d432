import { stripVTControlCharacters } from "node:util";
import { Box } from "ink";
import type { ReactNode } from "react";
import type { Hunk } from "../diff.js";
import { type Call, type Item, textsIn } from "../state/transcript.js";
import { Diff } from "./code.js";
import { Hanging } from "./layout.js";
import { Markdown } from "./markdown.js";
import { Muted, Text, useTheme } from "./text.js";

const OUTPUT_LINES = 5;
const PROMPT_LINES = 12;
const MAX_LINE_CHARS = 400;

export function ItemView({ item }: { item: Item }): ReactNode {
  return (
    <Box flexDirection="column" marginTop={1} width="100%">
      <Content item={item} />
    </Box>
  );
}

function Content({ item }: { item: Item }): ReactNode {
  const theme = useTheme();
  switch (item.kind) {
    case "prompt":
      return (
        <Hanging mark="❯" color={theme.accent}>
          <Text bold>{firstLines(item.text.trim().split("\n"), PROMPT_LINES)}</Text>
        </Hanging>
      );
    case "reply":
      return (
        <Hanging mark="●">
          <Markdown text={item.text} />
        </Hanging>
      );
    case "notice": {
      const color = item.tone === "info" ? theme.muted : theme[item.tone];
      return (
        <Hanging mark={{ info: " ", warning: "!", error: "✗" }[item.tone]} color={color}>
          <Text color={color}>{item.text}</Text>
        </Hanging>
      );
    }
    case "call":
      return <CallView call={item} />;
  }
}

function CallView({ call }: { call: Call }): ReactNode {
  const { muted, error, success } = useTheme();
  const { result, summary } = call;
  const [mark, color] = !result ? ["○", muted] : result.isError ? ["✗", error] : ["✓", success];
  return (
    <Hanging mark={mark} color={color}>
      <Text bold>{call.toolName === "AskUserQuestion" ? "Ask" : firstLines(summary.split("\n"), OUTPUT_LINES)}</Text>
      <Outcome call={call} />
    </Hanging>
  );
}

function Outcome({ call }: { call: Call }): ReactNode {
  const { toolName, result } = call;
  const { filePath = "", structuredPatch } = (result?.data ?? {}) as { filePath?: string; structuredPatch?: Hunk[] };
  if (["Edit", "Write"].includes(toolName) && structuredPatch?.length) {
    return <Diff path={filePath} hunks={structuredPatch} />;
  }
  if (toolName === "ExitPlanMode" && result?.isError === false)
    return <Markdown text={textsIn(result.content).join("")} />;
  const output = outputOf(call);
  return output && <Muted>{output}</Muted>;
}

function outputOf({ result, progress, toolName }: Call): string {
  // Only for looks, so that a program's colours leave no litter. `Text` is what makes it safe.
  const text = stripVTControlCharacters(result ? textsIn(result.content).join("\n") : progress).trimEnd();
  const lines = text
    .split("\n")
    .map((line) => (line.length > MAX_LINE_CHARS ? `${line.slice(0, MAX_LINE_CHARS)}…` : line));
  if (!result) return lines.slice(-OUTPUT_LINES).join("\n");
  return toolName === "Read" && !result.isError ? "" : firstLines(lines, OUTPUT_LINES);
}

function firstLines(lines: readonly string[], count: number): string {
  if (lines.length <= count + 1) return lines.join("\n");
  return [...lines.slice(0, count), `… ${lines.length - count} more lines`].join("\n");
}
