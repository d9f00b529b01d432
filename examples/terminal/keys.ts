import type { Key as InkKey } from "ink";
import type { EditKey } from "./state/editor.js";

export type Key = EditKey | { readonly name: "escape" | "tab" | "shift_tab" | "ctrl_c" };
type Name = Exclude<Key["name"], "text">;

/** Asks the terminal to mark pasted text, so that a line break in it does not send. */
export const MARK_PASTES = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
const PASTE_STARTS = "[200~";
const PASTE_ENDS = "[201~";

const FLAGS = {
  escape: "escape",
  leftArrow: "left",
  rightArrow: "right",
  upArrow: "up",
  downArrow: "down",
  home: "home",
  end: "end",
  backspace: "backspace",
  // What Ink calls the Backspace key of most terminals.
  delete: "backspace",
  tab: "tab",
} as const satisfies Partial<Record<keyof InkKey, Name>>;

const CONTROLS: Readonly<Record<string, Name>> = {
  "\x01": "home",
  "\x03": "ctrl_c",
  "\x05": "end",
  "\x15": "clear",
  "\x7f": "backspace",
  "\t": "tab",
  "\r": "enter",
};

/** Turns Ink's input into keys. Keys that were typed quickly reach Ink as one piece of text. */
export function keyReader(): (input: string, flags: InkKey) => Key[] {
  let isPasting = false;
  return (input, flags) => {
    if (input === PASTE_STARTS || input === PASTE_ENDS) {
      isPasting = input === PASTE_STARTS;
      return [];
    }
    if (isPasting) return [{ name: "text", text: flags.tab ? "\t" : input.replace(/\r\n?/g, "\n") }];
    if (flags.tab && flags.shift) return [{ name: "shift_tab" }];
    const flagged = Object.entries(FLAGS).find(([flag]) => flags[flag as keyof typeof FLAGS]);
    if (flagged) return [{ name: flagged[1] }];
    const typed = flags.ctrl ? String.fromCharCode(input.charCodeAt(0) % 32) : flags.meta ? "" : input;
    return (typed.match(/[\P{Cc}\n]+|./gsu) ?? []).flatMap((text): Key[] => {
      if (/^[\P{Cc}\n]/u.test(text)) return [{ name: "text", text }];
      const name = CONTROLS[text];
      return name ? [{ name }] : [];
    });
  };
}
