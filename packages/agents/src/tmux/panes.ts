import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { AgentError } from "@halyard/core";

export interface Pane {
  readonly id: string;
  readonly pid: number;
}

/** The panes of one tmux session. */
export class Panes {
  readonly #server: readonly string[];
  readonly #session: string;
  #opening: Promise<unknown> = Promise.resolve();

  constructor(socketPath: string | undefined, session: string) {
    this.#server = socketPath === undefined ? ["-L", "halyard"] : ["-S", socketPath];
    this.#session = session;
  }

  /** One at a time, since each needs the room that tiling the last has made. */
  open(command: readonly string[]): Promise<Pane> {
    const opened = this.#opening.then(() => this.#open(command));
    this.#opening = opened.catch(() => {});
    return opened;
  }

  async isAlive({ id }: Pane): Promise<boolean> {
    const listed = await this.#tmux("list-panes", "-a", "-F", "#{pane_id} #{pane_dead}").catch(() => "");
    return listed.split("\n").includes(`${id} 0`);
  }

  async #open(command: readonly string[]): Promise<Pane> {
    const window = `=${this.#session}:`;
    // A full window cannot be split, and the session ends with its last pane, which can be at any moment.
    const ways = [
      ["split-window", "-t", window],
      ["new-window", "-t", window],
      ["new-session", "-s", this.#session, "-x", "200", "-y", "50"],
    ];
    // tmux takes an argument that ends in a semicolon for the end of its command.
    const quoted = command.map((argument) => argument.replace(/;$/, "\\;"));
    let failure: (Error & { code?: unknown; stderr?: string }) | undefined;
    for (const way of [...ways, ...ways]) {
      try {
        const told = await this.#tmux(...way, "-d", "-P", "-F", "#{pane_id} #{pane_pid}", "--", ...quoted);
        const [id = "", pid] = told.split(" ");
        await this.#tmux("select-layout", "-t", id, "tiled").catch(() => {});
        return { id, pid: Number(pid) };
      } catch (error) {
        failure = error as Error;
      }
    }
    const why = failure?.code === "ENOENT" ? "tmux is not installed" : failure?.stderr?.trim();
    throw new AgentError("backend_failed", `No tmux pane could be opened: ${why}.`, { cause: failure });
  }

  async #tmux(...values: readonly string[]): Promise<string> {
    const { stdout, stderr } = await promisify(execFile)("tmux", [...this.#server, ...values]);
    // It exits with 0 when it cannot create its socket.
    if (stdout === "" && stderr !== "") throw Object.assign(new Error(stderr), { stderr });
    return stdout.trim();
  }
}
