import { Box } from "ink";
import { type ReactNode, useEffect, useState } from "react";
import type { AgentNode } from "../state/agent-tree.js";
import { type Status, stalledMs, type Todo } from "../state/status.js";
import { STALL_STARTS_MS, stallColor } from "../themes.js";
import { dollars } from "./status-bar.js";
import { Muted, Text, useTheme } from "./text.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 120;
const SHOWN_TODOS = 5;

export function Spinner({ status }: { status: Status }): ReactNode {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), FRAME_MS);
    return () => clearInterval(timer);
  }, []);
  const silentMs = stalledMs(status, now);
  const task = status.todos.find((todo) => todo.status === "in_progress")?.activeForm ?? "Working";
  const label = silentMs < STALL_STARTS_MS ? task : `No word from the model for ${Math.floor(silentMs / 1000)} s`;
  return (
    <Text color={stallColor(useTheme(), silentMs)} wrap="truncate">
      {FRAMES[Math.floor(now / FRAME_MS) % FRAMES.length]} {label}
      <Muted> · Esc to interrupt</Muted>
    </Text>
  );
}

export function AgentTree({ agents }: { agents: readonly AgentNode[] }): ReactNode {
  const theme = useTheme();
  const marks = { running: ["○", theme.accent], completed: ["✓", theme.success], stopped: ["✗", theme.error] };
  return agents.map(({ id, label, status, calls, costUsd, activity, children }, index) => {
    const [mark, color] = marks[status];
    const facts = [`${calls} ${calls === 1 ? "call" : "calls"}`, dollars(costUsd), oneLine(activity)];
    return (
      <Box key={id} flexDirection="column" paddingLeft={2}>
        <Text wrap="truncate">
          <Muted>{index === agents.length - 1 ? "└ " : "├ "}</Muted>
          <Text color={color}>{mark}</Text> {oneLine(label) || "Subagent"}
          <Muted> · {facts.filter(Boolean).join(" · ")}</Muted>
        </Text>
        <AgentTree agents={children} />
      </Box>
    );
  });
}

/** The part of the list around the first open item. A finished list is not shown. */
export function Todos({ todos }: { todos: readonly Todo[] }): ReactNode {
  const { accent, muted } = useTheme();
  const next = todos.findIndex(({ status }) => status !== "completed");
  if (next < 0) return null;
  const first = Math.max(0, Math.min(next - 1, todos.length - SHOWN_TODOS));
  const styles = { completed: ["[x]", muted], in_progress: ["[>]", accent], pending: ["[ ]", undefined] };
  return (
    <Box flexDirection="column" marginTop={1} paddingLeft={2}>
      {todos.slice(first, first + SHOWN_TODOS).map(({ status, content }, index) => (
        <Text key={index} color={styles[status][1]} wrap="truncate">
          {styles[status][0]} {oneLine(content)}
        </Text>
      ))}
      {todos.length > SHOWN_TODOS && <Muted>… {todos.length} in all</Muted>}
    </Box>
  );
}

function oneLine(text: string): string {
  return text.slice(0, 200).replace(/\s+/g, " ");
}
