import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type ChildProcess, deferred, type Env, type Spawn } from "@halyard/core";
import { OutputBuffer } from "./output-buffer.js";

const MAX_OUTPUT_BYTES = 1024 * 1024;
/** Past this much output, reading slows down, so that `yes` cannot take the host's CPU. */
const BYTES_AT_FULL_SPEED = 16 * 1024 * 1024;
const BYTES_PER_PAUSE = 1024 * 1024;
const PAUSE_MS = 20;
const MAX_REPORT_BYTES = 8192;

/** Nothing may wait for a person. */
const UNATTENDED: Env = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "false",
  GIT_TERMINAL_PROMPT: "0",
  TERM: "dumb",
};

/**
 * Runs the command, untouched, as `bash -c`. Its directory and status follow its output in the same
 * stream, so they mark the end even while a child holds the stream open. `cat` makes that stream a real
 * pipe: Node's own are sockets, on which `> /dev/stderr` fails.
 */
function wrapper(mark: string): string {
  return `{ BASH_ENV=/dev/fd/9 bash -c "$1" 9<<'SETUP'
exec 9<&- 253>&1
unset BASH_ENV
trap '{ builtin printf "\\000${mark}d%s\\000" "$PWD" >&253; } 2>/dev/null' EXIT
SETUP
printf '\\000${mark}s%d\\000' "$?"; } 2>&1 | cat`;
}

export interface ShellExit {
  /** `undefined` if the shell was killed. */
  readonly status: number | undefined;
  readonly directory: string | undefined;
}

/** One command in a shell of its own, with standard output and standard error merged in order. */
export class Shell {
  readonly output = new OutputBuffer(MAX_OUTPUT_BYTES);
  /** Resolves when the command's own shell has exited, whatever it left running. */
  readonly exited: Promise<ShellExit>;
  /** Resolves when nothing holds its output open any more. */
  readonly closed: Promise<void>;
  onOutput: ((chunk: Buffer) => void) | undefined;
  readonly #child: ChildProcess;
  readonly #mark: Buffer;
  readonly #exit = deferred<ShellExit>();
  #directory: string | undefined;

  static async start(spawn: Spawn, command: string, cwd: string, env: Env): Promise<Shell> {
    const mark = randomUUID();
    const args = ["-c", wrapper(mark), "sh", command];
    return new Shell(await spawn({ program: "/bin/sh", args, cwd, env: { ...UNATTENDED, ...env, PWD: cwd } }), mark);
  }

  private constructor(child: ChildProcess, mark: string) {
    this.#child = child;
    this.#mark = Buffer.from(`\0${mark}`);
    this.exited = this.#exit.promise;
    this.closed = Promise.allSettled([this.#read(), this.output.fill(child.stderr), child.exited]).then(() =>
      this.#exit.resolve({ status: undefined, directory: undefined }),
    );
  }

  isRunning(): boolean {
    return this.#child.isAlive();
  }

  async kill(): Promise<void> {
    await this.#child.kill();
    await this.closed;
  }

  async #read(): Promise<void> {
    let held: Buffer = Buffer.alloc(0);
    let bytesUntilPause = BYTES_AT_FULL_SPEED;
    for await (const chunk of this.#child.stdout) {
      held = this.#sift(
        held.length > 0 ? Buffer.concat([held, chunk]) : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length),
      );
      bytesUntilPause -= chunk.length;
      if (!this.output.hasOverflowed || bytesUntilPause > 0) continue;
      bytesUntilPause = BYTES_PER_PAUSE;
      await sleep(PAUSE_MS);
    }
    this.#show(held);
  }

  /** Parts output from the wrapper's reports. Returns the bytes that may be the start of one. */
  #sift(bytes: Buffer): Buffer {
    let rest = bytes;
    for (let at = rest.indexOf(this.#mark); at >= 0; at = rest.indexOf(this.#mark)) {
      const end = rest.indexOf(0, at + 1);
      if (end < 0 && rest.length - at > MAX_REPORT_BYTES) break;
      this.#show(rest.subarray(0, at));
      if (end < 0) return rest.subarray(at);
      const report = rest.toString("utf8", at + this.#mark.length, end);
      if (report.startsWith("d")) this.#directory = report.slice(1);
      else this.#exit.resolve({ status: Number(report.slice(1)), directory: this.#directory });
      rest = rest.subarray(end + 1);
    }
    const lastNul = rest.lastIndexOf(0);
    const tail = rest.subarray(lastNul < 0 ? rest.length : lastNul);
    const held = tail.equals(this.#mark.subarray(0, tail.length)) ? tail : tail.subarray(tail.length);
    this.#show(rest.subarray(0, rest.length - held.length));
    return held;
  }

  #show(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.output.add(chunk);
    this.onOutput?.(chunk);
  }
}
