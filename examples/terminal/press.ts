import type { Chat } from "./chat.js";
import { commandsMatching, MODES, submit } from "./commands.js";
import type { Key } from "./keys.js";
import type { OpenDialog } from "./state/dialog.js";
import { lineOf } from "./state/editor.js";

/** What each key does. */
export function press(chat: Chat, key: Key, quit: () => void): void {
  const { screen } = chat;
  const { editor, dialogs, status } = screen.state;
  const line = lineOf(editor);
  const [open] = dialogs;
  if (open && pressInDialog(chat, open, key, line)) return;

  switch (key.name) {
    case "escape":
      if (chat.isBusy) chat.attempt(chat.session.abort());
      return;
    case "ctrl_c":
      return line === "" ? quit() : screen.dispatch({ type: "edited", key: { name: "clear" } });
    case "shift_tab": {
      const modes: readonly string[] = MODES;
      return chat.attempt(chat.setMode(MODES[modes.indexOf(status.mode) + 1] ?? "default"));
    }
    case "tab": {
      const [match] = commandsMatching(chat, line);
      if (!match) return;
      screen.dispatch({ type: "edited", key: { name: "clear" } });
      return screen.dispatch({ type: "edited", key: { name: "text", text: `/${match.name} ` } });
    }
    default:
      screen.dispatch({ type: "edited", key });
      if (key.name === "enter" && line.trim() !== "") chat.attempt(submit(chat, line.trim(), quit));
  }
}

/** Enter picks an option only on an empty line, so a message that a dialog breaks into never approves anything. */
function pressInDialog({ screen }: Chat, { id, dialog, cursor, ticked }: OpenDialog, key: Key, line: string): boolean {
  const isFromAgent = dialog.placeholder !== undefined;
  if (key.name === "up" || key.name === "down") {
    screen.dispatch({ type: "menu_moved", key: key.name });
  } else if (key.name === "text" && key.text === " " && line === "" && dialog.isMultiple) {
    screen.dispatch({ type: "menu_moved", key: "tick" });
  } else if (key.name === "enter" && line === "") {
    screen.answer(id, { picked: ticked.length > 0 ? ticked : [cursor] });
  } else if (key.name === "enter" && isFromAgent) {
    screen.dispatch({ type: "edited", key });
    screen.answer(id, { picked: ticked, text: line.trim() });
  } else if (key.name === "escape" && !isFromAgent) {
    screen.answer(id);
  } else {
    return false;
  }
  return true;
}
