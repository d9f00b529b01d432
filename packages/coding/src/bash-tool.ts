import { setTimeout as sleep } from "node:timers/promises";
import { onAbort } from "@halyard/core";
import {
  type AnyTool,
  BackgroundTasks,
  defineTool,
  type ToolContext,
  type ToolResult,
  toolResult,
} from "@halyard/tools";
import { OutputBuffer } from "./output-buffer.js";
import { Shell } from "./shell.js";
import { shellTask } from "./shell-task.js";
import type { Workspace } from "./workspace.js";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;
/** The system refuses a longer argument. */
const MAX_COMMAND_BYTES = 120_000;
const PROGRESS_INTERVAL_MS = 100;
const MAX_PROGRESS_BYTES = 4096;
/** How long the wrapper is given to wind up before what is left counts as a background process. */
const WIND_UP_MS = 50;

export function bashTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "Bash",
    description:
      "Runs a bash command and gives its output and errors together. The directory carries over to the next call; " +
      "variables and functions do not. There is no terminal and no input, so use options that need neither. " +
      "For a server or a watcher set run_in_background, then follow it with TaskOutput and end it with TaskStop. " +
      "To read, search or change files, use the tools made for that.",
    inputSchema: {
      type: "object",
      properties: {
        command: { type: "string", minLength: 1 },
        timeout: {
          type: "number",
          exclusiveMinimum: 0,
          description: `Milliseconds. In the foreground: default ${DEFAULT_TIMEOUT_MS}, at most ${MAX_TIMEOUT_MS}`,
        },
        description: { type: "string", description: "What it does, in a few words for the user" },
        run_in_background: { type: "boolean" },
      },
      required: ["command"],
    },
    isClearable: true,
    maxResultSizeChars: 30_000,
    validateInput({ command, timeout = 0, run_in_background }) {
      if (command.includes("\0")) return "A command cannot hold a NUL character.";
      if (Buffer.byteLength(command) > MAX_COMMAND_BYTES)
        return "The command is too long. Write it to a file and run that.";
      if (run_in_background || timeout <= MAX_TIMEOUT_MS) return undefined;
      return `timeout is over ${MAX_TIMEOUT_MS}. For longer work, set run_in_background.`;
    },
    touches: ({ command }, context) => ({ commands: [command], directory: shellDirectory(context) }),
    checkPermissions: () => ({ behavior: "ask", message: "It runs a command." }),
    // The command itself and not the model's description of it, since this is what a person approves.
    renderToolUseMessage: ({ command }) => `Run ${command}`,
    async call({ command, timeout, run_in_background }, context) {
      const directory = shellDirectory(context);
      if ((await workspace.stat(directory))?.kind !== "directory") {
        context.state.set(directoryKey(context), null);
        // The command was meant for, and approved for, the other directory.
        throw new Error(`The directory ${directory} is gone, so nothing was run. The shell is back in ${context.cwd}.`);
      }
      const shell = await Shell.start(workspace.spawn, command, directory, context.env);
      const task = shellTask(shell, command);
      if (!run_in_background) {
        const result = await runInForeground(shell, timeout ?? DEFAULT_TIMEOUT_MS, context);
        if (await isLeftRunning(shell)) BackgroundTasks.of(context.run).add(task);
        return result;
      }
      BackgroundTasks.of(context.run).add(task);
      if (timeout) killAfter(shell, timeout);
      return toolResult({ content: `Started as task ${task.id}.`, data: { backgroundTaskId: task.id } });
    },
  });
}

/** Keyed by the session's root, so that moving the session, as into a worktree, moves the shell too. */
function directoryKey({ cwd }: ToolContext): string {
  return `shell:${cwd}`;
}

function shellDirectory(context: ToolContext): string {
  return (context.state.get(directoryKey(context)) as string | undefined) ?? context.cwd;
}

function killAfter(shell: Shell, timeoutMs: number): void {
  const timer = setTimeout(() => void shell.kill(), Math.min(timeoutMs, 2 ** 31 - 1));
  void shell.closed.then(() => clearTimeout(timer));
}

async function isLeftRunning(shell: Shell): Promise<boolean> {
  await Promise.race([shell.closed, sleep(WIND_UP_MS, undefined, { ref: false })]);
  return shell.isRunning();
}

async function runInForeground(shell: Shell, timeoutMs: number, context: ToolContext): Promise<ToolResult> {
  let killing: Promise<void> | undefined;
  let whyKilled = "it was killed";
  const kill = (why: string): void => {
    whyKilled = killing ? whyKilled : why;
    killing ??= shell.kill();
  };
  const timer = setTimeout(() => kill(`it timed out after ${timeoutMs} ms`), timeoutMs);
  const stopListening = onAbort(context.signal, () => kill("it was interrupted"));
  const stopReporting = reportProgress(shell, context);
  const { status, directory } = await shell.exited;
  clearTimeout(timer);
  stopListening();
  stopReporting();
  await killing;

  const stdout = shell.output.take();
  const interrupted = killing !== undefined || status === undefined;
  const notes: string[] = [];
  if (interrupted) notes.push(`[The command and its children were ended: ${whyKilled}.]`);
  else if (status !== 0) notes.push(`[Exit status ${status}]`);
  if (!interrupted && directory?.startsWith("/") && directory !== shellDirectory(context)) {
    context.state.set(directoryKey(context), directory);
  }
  return toolResult({
    content: [stdout.replace(/\n$/, ""), ...notes].filter(Boolean).join("\n"),
    isError: interrupted || status !== 0,
    data: { exitCode: status ?? null, interrupted },
    unloggedData: { stdout, stderr: "" },
  });
}

/** Emits what the command prints, at a bounded rate. Returns the function that ends that. */
function reportProgress(shell: Shell, { progress }: ToolContext): () => void {
  const fresh = new OutputBuffer(MAX_PROGRESS_BYTES);
  let timer: NodeJS.Timeout | undefined;
  const flush = (): void => {
    clearTimeout(timer);
    timer = undefined;
    const output = fresh.take();
    if (output !== "") progress({ output });
  };
  shell.onOutput = (chunk) => {
    fresh.add(chunk);
    timer ??= setTimeout(flush, PROGRESS_INTERVAL_MS);
  };
  return () => {
    shell.onOutput = undefined;
    flush();
  };
}
