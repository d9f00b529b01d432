import type { Hunk } from "../diff.js";

export type Preview =
  | { readonly kind: "diff"; readonly path: string; readonly hunks: readonly Hunk[] }
  | { readonly kind: "code"; readonly language: string; readonly text: string }
  | { readonly kind: "markdown"; readonly text: string };

/** A question for the user: a permission, a plan, a theme and so on. */
export interface Dialog {
  readonly title: string;
  readonly note?: string | undefined;
  readonly preview?: Preview | undefined;
  readonly options: readonly { readonly label: string; readonly description?: string | undefined }[];
  readonly isMultiple?: boolean | undefined;
  /** Set for the agent's questions, which can be answered in words. It says what typing does. */
  readonly placeholder?: string | undefined;
}

/** The indexes of the options that were picked, or the user's own words. Neither, if it was dismissed. */
export interface Choice {
  readonly picked: readonly number[];
  readonly text?: string;
}

export interface OpenDialog {
  readonly id: number;
  readonly dialog: Dialog;
  readonly cursor: number;
  readonly ticked: readonly number[];
}

export type MenuKey = "up" | "down" | "tick";

export function reduceDialog(open: OpenDialog, key: MenuKey): OpenDialog {
  const { cursor, ticked, dialog } = open;
  const { length } = dialog.options;
  if (key !== "tick") return { ...open, cursor: (cursor + (key === "up" ? length - 1 : 1)) % length };
  return { ...open, ticked: ticked.includes(cursor) ? ticked.filter((one) => one !== cursor) : [...ticked, cursor] };
}
