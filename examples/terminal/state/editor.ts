export type EditKey =
  | { readonly name: "text"; readonly text: string }
  | { readonly name: "left" | "right" | "up" | "down" | "home" | "end" | "backspace" | "clear" | "enter" };

/** The line that is being typed, on either side of the cursor. */
export interface Editor {
  readonly before: string;
  readonly after: string;
  readonly history: readonly string[];
  /** How far back in the history the line came from. */
  readonly recalled: number;
}

export const emptyEditor: Editor = { before: "", after: "", history: [], recalled: 0 };

const graphemes = new Intl.Segmenter();

export function characterAt(text: string, index: number): string {
  return graphemes.segment(text).containing(index)?.segment ?? "";
}

export function lineOf({ before, after }: Editor): string {
  return before + after;
}

export function reduceEditor(editor: Editor, key: EditKey): Editor {
  const { before, after, history, recalled } = editor;
  const line = lineOf(editor);
  const previous = before.length - characterAt(before, before.length - 1).length;
  const moveTo = (cursor: number): Editor => ({ ...editor, before: line.slice(0, cursor), after: line.slice(cursor) });
  switch (key.name) {
    case "text":
      return { ...editor, before: before + key.text };
    case "backspace":
      return { ...editor, before: before.slice(0, previous) };
    case "left":
      return moveTo(previous);
    case "right":
      return moveTo(before.length + characterAt(after, 0).length);
    case "home":
      return moveTo(0);
    case "end":
      return moveTo(line.length);
    case "up":
      return recall(editor, Math.min(history.length, recalled + 1));
    case "down":
      return recall(editor, Math.max(0, recalled - 1));
    case "clear":
      return { ...emptyEditor, history };
    case "enter":
      return { ...emptyEditor, history: line.trim() ? [line, ...history] : history };
  }
}

/** Only a line that is empty or unchanged gives way, so that a stray arrow loses nothing. */
function recall(editor: Editor, recalled: number): Editor {
  const lineAt = (steps: number): string => editor.history[steps - 1] ?? "";
  if (![lineAt(editor.recalled), ""].includes(lineOf(editor))) return editor;
  return { ...editor, before: lineAt(recalled), after: "", recalled };
}
