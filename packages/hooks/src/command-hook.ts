import { mkdtemp, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { abortable, type Env, type Message, type ProcessExit, type ProcessSpec } from "@halyard/core";
import { type Answer, answerFromText, blocked, capped } from "./answer.js";
import type { Background } from "./background.js";
import { BoundedText } from "./bounded-text.js";
import { traitsOf } from "./events.js";
import type { Occasion } from "./occasion.js";
import type { CommandHook, HookServices } from "./types.js";

interface Launcher {
  readonly services: HookServices;
  readonly background: Background;
  readonly signal: AbortSignal;
}

interface Finished extends ProcessExit {
  readonly stdout: string;
  readonly stderr: string;
}

/** How long output is waited for after the exit, since something started with `&` may hold it open. */
const DRAIN_MS = 100;
const SET_BY_SHELLS = ["_", "SHLVL", "PWD", "OLDPWD"];

export async function runCommandHook(hook: CommandHook, occasion: Occasion, launcher: Launcher): Promise<Answer> {
  const { event, cwd, run } = occasion;
  const { hasEnvFile, hasTranscript } = traitsOf(event);
  const runWith = async (input: object, env: Env): Promise<Answer> => {
    const spec = { ...commandLine(hook, env), cwd, env, stdin: `${JSON.stringify(input)}\n` };
    return answerFromExit(await execute(spec, launcher), event);
  };
  if (!hasEnvFile && !hasTranscript) return runWith(occasion.input, occasion.env);

  const folder = await mkdtemp(join(tmpdir(), "halyard-hook-"));
  try {
    if (hasTranscript) {
      const path = join(folder, "transcript.jsonl");
      await writeFile(path, (run?.view.messages ?? []).map(transcriptLine).join(""));
      const paths = { transcript_path: path, ...(event === "SubagentStop" && { agent_transcript_path: path }) };
      return await runWith({ ...occasion.input, ...paths }, occasion.env);
    }
    const file = join(folder, "env.sh");
    await writeFile(file, "");
    const answer = await runWith(occasion.input, { ...occasion.env, CLAUDE_ENV_FILE: file });
    return (await stat(file)).size > 0 ? { ...answer, env: await exportsOf(file, occasion, launcher) } : answer;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function transcriptLine(message: Message): string {
  return `${JSON.stringify({ type: message.role, message })}\n`;
}

function commandLine({ command, args, shell }: CommandHook, env: Env): Pick<ProcessSpec, "program" | "args"> {
  if (args) {
    const filled = (word: string): string => word.replace(/\$\{(CLAUDE_\w+)\}/g, (whole, name) => env[name] ?? whole);
    return { program: filled(command), args: args.map(filled) };
  }
  if (shell === "powershell") return { program: "pwsh", args: ["-NoProfile", "-Command", command] };
  return { program: shell ?? "/bin/sh", args: ["-c", command] };
}

async function execute(spec: ProcessSpec, { services, background, signal }: Launcher): Promise<Finished> {
  const child = await services.spawn(spec).catch((error: Error) => {
    throw new Error(`it could not be started (${error.message})`);
  });
  const [stdout, stderr] = [new BoundedText(), new BoundedText()];
  try {
    const drained = Promise.all([stdout.fill(child.stdout), stderr.fill(child.stderr)]);
    const givenUp = child.exited.then(() => sleep(DRAIN_MS, undefined, { ref: false }));
    await abortable(Promise.race([drained, givenUp]), signal);
    const exit = await abortable(child.exited, signal);
    background.adopt(child);
    return { ...exit, stdout: stdout.text, stderr: stderr.text };
  } catch (error) {
    await child.kill();
    throw error;
  }
}

function answerFromExit({ code, signal, stdout, stderr }: Finished, event: string): Answer {
  if (code === 2) {
    const said = orSilence(() => answerFromText(stdout, event));
    return { ...blocked(capped(stderr) ?? said.block), halt: said.halt, systemMessage: said.systemMessage };
  }
  if (code === 0) return answerFromText(stdout, event);
  // A failed `test` or `grep` at the end of a line.
  if (code === 1 && stderr.trim() === "" && !event.startsWith("Worktree")) {
    const said = answerFromText(stdout, event);
    return stdout.trimStart().startsWith("{") ? said : {};
  }
  // An objection stands even if the script then crashed. Consent does not.
  const said = orSilence(() => answerFromText(stdout, event));
  if (said.block !== undefined || said.halt !== undefined) return said;
  const how = signal ? `it was killed by ${signal}` : `it exited with status ${code}`;
  throw new Error([how, capped(stderr)].filter(Boolean).join(": "));
}

function orSilence(read: () => Answer): Answer {
  try {
    return read();
  } catch {
    return {};
  }
}

/** The file is shell code, such as `export PATH="$PATH:bin"`, so a shell has to say what it sets. */
async function exportsOf(file: string, { cwd, env }: Occasion, launcher: Launcher): Promise<Env> {
  const args = ["-c", '. "$0" >&2; exec /usr/bin/env -0', file];
  const { code, stdout, stderr } = await execute({ program: "bash", args, cwd, env }, launcher);
  if (code !== 0) throw new Error(`its CLAUDE_ENV_FILE could not be read: ${capped(stderr)}`);
  const before = await launcher.services.childEnv(env);
  const after: Env = Object.fromEntries(stdout.split("\0").map((line) => line.split(/=(.*)/s, 2)));
  const names = Object.keys({ ...before, ...after }).filter((name) => /^\w+$/.test(name));
  const changed = names.filter((name) => before[name] !== after[name] && !SET_BY_SHELLS.includes(name));
  return Object.fromEntries(changed.map((name) => [name, after[name]]));
}
