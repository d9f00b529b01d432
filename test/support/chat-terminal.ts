import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { tempFolder } from "./index.js";

const root = join(import.meta.dirname, "../..");

/** The chat, in a tmux server of its own with an empty home. Throws if there is no tmux. */
export async function chatInTmux(flags: string[] = [], variables: Record<string, string> = {}) {
  const home = tempFolder();
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    LANG: "C.UTF-8",
    FORCE_COLOR: "3",
    COLORTERM: "truecolor",
    ...variables,
  };
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(home, "socket"), ...args], { env, encoding: "utf8" });
  const chat = [process.execPath, "--import", "tsx", "examples/terminal/main.tsx", ...flags];
  // The shell outlives the chat, to show how it ended.
  tmux(
    "new-session",
    "-d",
    "-x",
    "80",
    "-y",
    "30",
    "-c",
    root,
    "sh",
    "-c",
    '"$@"; echo "exit $?"; read _',
    "sh",
    ...chat,
  );
  onTestFinished(() => void tmux("kill-server"));
  tmux("pipe-pane", `cat > '${join(home, "bytes")}'`);

  const terminal = {
    tmux,
    /** With the scrollback. */
    text: (...options: string[]) => tmux("capture-pane", "-p", "-S", "-", ...options),
    /** All that the chat has written. */
    bytes: () => readFileSync(join(home, "bytes"), "utf8"),
    shows: (pattern: string | RegExp, ...options: string[]) =>
      vi.waitFor(() => expect(terminal.text(...options)).toMatch(pattern), { timeout: 40_000, interval: 50 }),
    isIdle: () => terminal.shows(/│ ❯ +│/),
    press: (...keys: string[]) => tmux("send-keys", ...keys),
    say: (line: string) => tmux("send-keys", "-l", `${line}\r`),
  };
  await terminal.shows(/│ ❯|exit \d/);
  return terminal;
}
