import { Box, Static, useApp, useInput } from "ink";
import { type ReactNode, useState, useSyncExternalStore } from "react";
import type { Chat } from "../chat.js";
import { commandsMatching } from "../commands.js";
import { keyReader } from "../keys.js";
import { press } from "../press.js";
import { lineOf } from "../state/editor.js";
import type { State } from "../state/index.js";
import type { Item } from "../state/transcript.js";
import { THEMES } from "../themes.js";
import { Completions, Composer } from "./composer.js";
import { DialogView } from "./dialog.js";
import { ItemView } from "./item.js";
import { useRows, Viewport } from "./layout.js";
import { AgentTree, Spinner, Todos } from "./progress.js";
import { StatusBar } from "./status-bar.js";
import { Muted, ThemeContext } from "./text.js";

/** The most that the input, its completions and the status bar take. */
const OTHER_ROWS = 12;

export function App({ chat }: { chat: Chat }): ReactNode {
  const state = useSyncExternalStore(chat.screen.subscribe, () => chat.screen.state);
  const { exit } = useApp();
  const [readKeys] = useState(keyReader);
  useInput((input, flags) => {
    for (const key of readKeys(input, flags)) press(chat, key, exit);
  });

  const rows = useRows();
  const [open] = state.dialogs;
  const placeholder = open ? (open.dialog.placeholder ?? "Esc to cancel") : chat.isBusy ? "Type to steer" : "";
  return (
    <ThemeContext value={THEMES[state.theme]}>
      <Static items={state.transcript.settled as Item[]} style={{ width: "100%" }}>
        {(item, index) => <ItemView key={index} item={item} />}
      </Static>
      {open ? <DialogView key={open.id} open={open} /> : <Activity state={state} rows={rows} />}
      <Composer editor={state.editor} placeholder={placeholder} />
      {!open && <Completions commands={commandsMatching(chat, lineOf(state.editor))} />}
      <StatusBar status={state.status} />
    </ThemeContext>
  );
}

/** What is under way, and may yet change. */
function Activity({ state: { transcript, status, agents }, rows }: { state: State; rows: number }): ReactNode {
  const { draft, calls, steers } = transcript;
  return (
    <Viewport maxRows={Math.max(4, rows - OTHER_ROWS)}>
      {draft && <ItemView item={{ kind: "reply", text: endOf(draft, rows) }} />}
      {calls.map((call) => !["Agent", "TodoWrite"].includes(call.toolName) && <ItemView key={call.id} item={call} />)}
      {status.phase !== "idle" && (
        <Box flexDirection="column" marginTop={1}>
          <Spinner status={status} />
          <AgentTree agents={agents.children} />
        </Box>
      )}
      <Todos todos={status.todos} />
      {steers.map(({ id, text }) => (
        <Muted key={id} wrap="truncate">{`  ↳ queued: ${text.split("\n", 1)[0]}`}</Muted>
      ))}
      <Box height={1} />
    </Viewport>
  );
}

/** About a screenful, so that a frame costs the same however long the reply gets. */
function endOf(markdown: string, rows: number): string {
  const end = markdown
    .slice(-rows * 200)
    .split("\n")
    .slice(-rows)
    .join("\n");
  const fences = markdown.slice(0, -end.length).match(/^```.*/gm) ?? [];
  return fences.length % 2 === 0 ? end : `${fences.at(-1)}\n${end}`;
}
