import { text } from "node:stream/consumers";
import { type Env, onAbort, type Spawn, systemClock } from "@halyard/core";

const TIMEOUT_MS = 3000;

interface Place {
  readonly directory: string;
  readonly env: Env;
  readonly signal: AbortSignal;
}

/** Runs git for the harness's own sake. A repository's settings can name programs, and nobody has approved those. */
export class GitQuery {
  readonly #spawn: Spawn;
  readonly #place: Place;

  constructor(spawn: Spawn, place: Place) {
    this.#spawn = spawn;
    this.#place = place;
  }

  /** What git prints, or `undefined` if it fails. Throws if it is missing or slow. */
  async output(args: readonly string[], moreEnv: Env = {}): Promise<string | undefined> {
    const { directory, env, signal } = this.#place;
    const child = await this.#spawn({
      program: "git",
      args: ["--no-optional-locks", "-c", "core.fsmonitor=false", ...args],
      cwd: directory,
      env: { ...env, ...moreEnv },
    });
    const stop = (): void => void child.kill();
    const cleanUps = [systemClock.setTimer(TIMEOUT_MS, stop), onAbort(signal, stop)];
    try {
      const [printed, , { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
      if (code === null) throw new Error("Git was stopped before it had answered.");
      return code === 0 ? printed : undefined;
    } finally {
      for (const cleanUp of cleanUps) cleanUp();
    }
  }

  /** The same for a command that looks at the working tree, which would put files through their filters. */
  async unfilteredOutput(args: readonly string[]): Promise<string | undefined> {
    const filters = "^filter\\..*\\.(clean|process|required)$";
    const listed = await this.output(["config", "--null", "--name-only", "--get-regexp", filters]);
    const keys = listed?.split("\0").filter(Boolean) ?? [];
    const blanks = keys.flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, ""],
    ]);
    return this.output(
      args,
      keys.length > 0 ? { GIT_CONFIG_COUNT: `${keys.length}`, ...Object.fromEntries(blanks) } : {},
    );
  }
}
