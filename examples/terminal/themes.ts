interface Side {
  readonly sign: string;
  /** Backgrounds. Without them, changed words are inverted. */
  readonly line?: string;
  readonly word?: string;
}

/** Plain text keeps the terminal's own colour. Nothing is told by colour alone. */
export interface Theme {
  readonly accent: string;
  readonly muted: string;
  readonly success: string;
  readonly warning: string;
  readonly error: string;
  readonly added: Side;
  readonly removed: Side;
  readonly syntax: Readonly<Record<"keyword" | "string" | "number" | "title", string>>;
}

const dark: Theme = {
  accent: "#5fc3e4",
  muted: "#8b949e",
  success: "#6bd490",
  warning: "#e9bd5a",
  error: "#ff5f5f",
  added: { sign: "#6bd490", line: "#12331f", word: "#1f6337" },
  removed: { sign: "#ff8f8f", line: "#41191d", word: "#802a31" },
  syntax: { keyword: "#d2a8ff", string: "#a5d6ff", number: "#ffb77a", title: "#7cc4ff" },
};

const light: Theme = {
  accent: "#0a6c94",
  muted: "#626b75",
  success: "#17753a",
  warning: "#8f6200",
  error: "#cf1124",
  added: { sign: "#17753a", line: "#e0f8e6", word: "#a4e8b6" },
  removed: { sign: "#b81c2b", line: "#ffe9e9", word: "#ffb9b9" },
  syntax: { keyword: "#7a35c4", string: "#0a3f80", number: "#9a4300", title: "#0757ba" },
};

export const THEMES = {
  dark,
  light,
  // Blue against orange, in place of green against red.
  "dark-colorblind": {
    ...dark,
    success: "#56b4e9",
    warning: "#f0e442",
    error: "#ff6e3a",
    added: { sign: "#56b4e9", line: "#0e2c48", word: "#17548c" },
    removed: { sign: "#ffa94d", line: "#402607", word: "#7a4608" },
  },
  "light-colorblind": {
    ...light,
    success: "#0065a3",
    error: "#c23b00",
    added: { sign: "#0065a3", line: "#e0efff", word: "#a8d1ff" },
    removed: { sign: "#a34700", line: "#ffefd9", word: "#ffcb85" },
  },
  "high-contrast": {
    accent: "#00ffff",
    muted: "#d0d0d0",
    success: "#5fff87",
    warning: "#ffff00",
    error: "#ff5f5f",
    added: { sign: "#00ffff" },
    removed: { sign: "#ffaf00" },
    syntax: { keyword: "#ffafff", string: "#afffaf", number: "#ffd787", title: "#afd7ff" },
  },
  // The terminal's own sixteen colours.
  ansi: {
    accent: "cyan",
    muted: "gray",
    success: "green",
    warning: "yellow",
    error: "red",
    added: { sign: "green" },
    removed: { sign: "red" },
    syntax: { keyword: "magenta", string: "cyan", number: "yellow", title: "blue" },
  },
} satisfies Record<string, Theme>;

export type ThemeName = keyof typeof THEMES;

export const THEME_NAMES = Object.keys(THEMES) as ThemeName[];

export function themeNamed(name: string): ThemeName {
  const found = THEME_NAMES.find((known) => known === name);
  if (!found) throw new Error(`There is no theme "${name}". The themes are: ${THEME_NAMES.join(", ")}.`);
  return found;
}

export const STALL_STARTS_MS = 3000;
const STALL_IS_RED_MS = 10_000;

/** From the accent through the warning colour to red. */
export function stallColor({ accent, warning, error }: Theme, stalledMs: number): string {
  if (stalledMs < STALL_STARTS_MS) return accent;
  const share = Math.min(1, (stalledMs - STALL_STARTS_MS) / (STALL_IS_RED_MS - STALL_STARTS_MS));
  if (!error.startsWith("#")) return share < 1 ? warning : error;
  const channel = (color: string, at: number): number => Number.parseInt(color.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => Math.round(channel(warning, at) * (1 - share) + channel(error, at) * share));
  return `#${Buffer.from(mixed).toString("hex")}`;
}
