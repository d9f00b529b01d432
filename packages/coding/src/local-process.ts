import { spawn } from "node:child_process";
import { once } from "node:events";
import { pipeline, Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { ChildProcess, Env, ProcessExit, ProcessSpec } from "@halyard/core";

const PROVIDER_VARIABLE =
  /^(ANTHROPIC_|CLAUDE_CODE_OAUTH_|AWS_BEARER_TOKEN_BEDROCK$)|^(OPENAI|AZURE(_OPENAI)?|GEMINI|GOOGLE(_GENERATIVE_AI)?|MISTRAL|GROQ|XAI|DEEPSEEK|COHERE|OPENROUTER|TOGETHER(_AI)?|FIREWORKS|PERPLEXITY|CEREBRAS|AI_GATEWAY)_(API|ADMIN)_KEY$/i;

const TERMINATE_GRACE_MS = 200;
const POLL_MS = 10;

/** The process's environment without model providers' credentials, and with `overrides` laid over it. */
export function childEnv(overrides: Env): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => !PROVIDER_VARIABLE.test(name));
  const merged = Object.entries({ ...Object.fromEntries(inherited), ...overrides });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** Starts a process on this machine, in a session of its own, so that it has no terminal and can be ended whole. */
export async function spawnLocal({ program, args, cwd, env, stdin }: ProcessSpec): Promise<ChildProcess> {
  const options = { cwd, env: childEnv(env), detached: true };
  const child =
    stdin === undefined
      ? spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] })
      : spawn(program, args, options);
  const exited = new Promise<ProcessExit>((resolve) => child.once("exit", (code, signal) => resolve({ code, signal })));
  await once(child, "spawn");
  // A program may exit without reading its input.
  if (child.stdin && stdin !== undefined) pipeline(Readable.from(stdin), child.stdin, () => {});

  let isGone = false;
  const signalGroup = (signal: NodeJS.Signals | 0): boolean => {
    try {
      // Once the group is empty, its id may become someone else's.
      return !isGone && process.kill(-(child.pid as number), signal);
    } catch {
      isGone = true;
      return false;
    }
  };
  void exited.then(() => signalGroup(0));

  return {
    stdout: child.stdout,
    stderr: child.stderr,
    exited,
    isAlive: () => signalGroup(0),
    async kill() {
      signalGroup("SIGTERM");
      for (let waitedMs = 0; waitedMs < TERMINATE_GRACE_MS && signalGroup(0); waitedMs += POLL_MS) await sleep(POLL_MS);
      signalGroup("SIGKILL");
      await exited;
      isGone = true;
      // A process that left the group could hold these open for good.
      setTimeout(() => {
        child.stdout.destroy();
        child.stderr.destroy();
      }, POLL_MS).unref();
    },
  };
}
