import { randomUUID } from "node:crypto";
import type { BackgroundTask } from "@halyard/tools";
import type { Shell, ShellExit } from "./shell.js";

const MAX_DESCRIPTION_CHARS = 100;

/** A shell that the session keeps track of: it was started in the background, or left something running. */
export function shellTask(shell: Shell, command: string): BackgroundTask {
  let exit: ShellExit | undefined;
  let isClosed = false;
  void shell.exited.then((value) => {
    exit = value;
  });
  const ended = shell.closed.then(() => {
    isClosed = true;
  });
  const state = (): string => {
    if (!exit) return "It is still running.";
    if (exit.status === undefined) return "It was stopped.";
    return `It exited with status ${exit.status}${isClosed ? "" : ", and what it started is still running"}.`;
  };
  return {
    id: `shell-${randomUUID().slice(0, 8)}`,
    description: command.slice(0, MAX_DESCRIPTION_CHARS).toWellFormed(),
    ended,
    isRunning: () => shell.isRunning(),
    report: () => `${state()}\n${shell.output.take() || "(no new output)"}`,
    stop: () => shell.kill(),
  };
}
