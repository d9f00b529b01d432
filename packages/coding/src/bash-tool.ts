import { setTimeout as sleep } from "node:timers/promises";
import { onAbort, reachMilestone, type Spawn } from "@halyard/core";
import {
  type AnyTool,
  BackgroundTasks,
  defineTool,
  type ToolContext,
  type ToolResult,
  toolResult,
} from "@halyard/tools";
import { OutputBuffer } from "./output-buffer.js";
import { type Enclosure, type Placement, placementOf } from "./sandbox/point.js";
import { Shell } from "./shell.js";
import { isConcurrentCommand, isReadOnlyCommand } from "./shell-analysis/index.js";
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
        dangerouslyDisableSandbox: { type: "boolean", description: "Asks to run outside the sandbox, if there is one" },
        allowed_domains: {
          type: "array",
          items: { type: "string", pattern: "^(\\*\\.)?[\\w-]+(\\.[\\w-]+)*$" },
          description: "Asks to reach these hosts from the sandbox, if there is one",
        },
      },
      required: ["command"],
    },
    isReadOnly: ({ command, run_in_background }) => !run_in_background && isReadOnlyCommand(command),
    isConcurrencySafe: ({ command, run_in_background }) => !run_in_background && isConcurrentCommand(command),
    isClearable: true,
    maxResultSizeChars: 30_000,
    validateInput(input, context) {
      const { command, timeout = 0, run_in_background } = input;
      if (command.includes("\0")) return "A command cannot hold a NUL character.";
      if (Buffer.byteLength(command) > MAX_COMMAND_BYTES)
        return "The command is too long. Write it to a file and run that.";
      const placement = placementFor(input, context);
      if (placement?.kind === "refused") return placement.problem;
      if (run_in_background || timeout <= MAX_TIMEOUT_MS) return undefined;
      return `timeout is over ${MAX_TIMEOUT_MS}. For longer work, set run_in_background.`;
    },
    touches(input, context) {
      const placement = placementFor(input, context);
      const inside = placement?.kind === "inside" ? placement : undefined;
      const hosts = inside?.newDomains.length ? inside.newDomains : undefined;
      return {
        commands: [input.command],
        directory: shellDirectory(context),
        hosts,
        isSandboxed: inside?.needsNoPrompt,
      };
    },
    checkPermissions: () => ({ behavior: "ask", message: "It runs a command." }),
    // The command itself and not the model's description of it, since this is what a person approves.
    renderToolUseMessage: ({ command, dangerouslyDisableSandbox, allowed_domains = [] }) => {
      if (dangerouslyDisableSandbox) return `Run outside the sandbox: ${command}`;
      return allowed_domains.length > 0
        ? `Run with access to ${allowed_domains.join(", ")}: ${command}`
        : `Run ${command}`;
    },
    async call(input, context) {
      const { command, timeout, run_in_background } = input;
      const directory = shellDirectory(context);
      if ((await workspace.stat(directory))?.kind !== "directory") {
        if (directory === context.cwd)
          throw new Error(`The session's directory ${directory} does not exist, so nothing was run.`);
        context.state.set(directoryKey(context), null);
        // The command was meant for, and approved for, the other directory.
        throw new Error(`The directory ${directory} is gone, so nothing was run. The shell is back in ${context.cwd}.`);
      }
      const placement = placementFor(input, context);
      if (placement?.kind === "refused") throw new Error(placement.problem);
      const enclosure = placement?.kind === "inside" ? await placement.open() : undefined;
      const spawn: Spawn = enclosure ? (spec) => enclosure.spawn(workspace.spawn, spec) : workspace.spawn;
      const shell = await Shell.start(spawn, command, directory, context.env);
      const task = shellTask(shell, command);
      if (!run_in_background) {
        const result = await runInForeground(shell, timeout ?? DEFAULT_TIMEOUT_MS, context, enclosure);
        if (await isLeftRunning(shell)) BackgroundTasks.of(context.run).add(task);
        return result;
      }
      BackgroundTasks.of(context.run).add(task);
      if (timeout) killAfter(shell, timeout);
      return toolResult({ content: `Started as task ${task.id}.`, data: { backgroundTaskId: task.id } });
    },
  });
}

function placementFor(
  input: { command: string; dangerouslyDisableSandbox?: boolean; allowed_domains?: readonly string[] },
  { run }: ToolContext,
): Placement | undefined {
  return placementOf(
    { command: input.command, wantsOut: input.dangerouslyDisableSandbox, domains: input.allowed_domains },
    run,
  );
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

async function runInForeground(
  shell: Shell,
  timeoutMs: number,
  context: ToolContext,
  enclosure: Enclosure | undefined,
): Promise<ToolResult> {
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
  notes.push(...((await enclosure?.review()) ?? []).map((note) => `[${note}]`));
  const before = shellDirectory(context);
  if (!interrupted && directory?.startsWith("/") && directory !== before) {
    context.state.set(directoryKey(context), directory);
    await reachMilestone(context.run, "CwdChanged", { old_cwd: before, new_cwd: directory });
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
