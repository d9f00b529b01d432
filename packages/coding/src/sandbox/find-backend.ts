import { access, constants } from "node:fs/promises";
import { delimiter, isAbsolute, join } from "node:path";
import { AgentError, type Env, messageOf } from "@halyard/core";
import { childEnv, spawnLocal } from "../local-process.js";
import { OutputBuffer } from "../output-buffer.js";
import type { Backend } from "./backend.js";
import { bubblewrap } from "./bubblewrap.js";
import { isWithin } from "./layout.js";
import { seatbelt } from "./seatbelt.js";

const MAX_ERROR_BYTES = 2000;

/** This machine's sandbox, tried once for real. Throws `sandbox_unavailable`. */
export async function findBackend(env: Env, cwd: string): Promise<Backend> {
  try {
    if (process.platform !== "linux" && process.platform !== "darwin") throw new Error("It needs Linux or macOS.");
    const backend = process.platform === "linux" ? bubblewrap(await findBubblewrap(env, cwd)) : seatbelt;
    const [program, ...args] = await backend.prefix({
      zones: [],
      cwd: "/",
      folder: "",
      unixSockets: "all",
      allowLocalBinding: false,
      proxies: [],
    });
    const child = await spawnLocal({ program, args: [...args, "/bin/sh", "-c", ":"], cwd: "/", env });
    const output = new OutputBuffer(MAX_ERROR_BYTES);
    const [{ code }] = await Promise.all([child.exited, output.fill(child.stderr), output.fill(child.stdout)]);
    if (code !== 0) throw new Error(`${program} failed: ${output.take().trim()}`);
    return backend;
  } catch (cause) {
    throw new AgentError("sandbox_unavailable", `The sandbox is enabled and cannot start. ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** Not from a folder such as node_modules/.bin, where a sandboxed command could have put one of its own. */
async function findBubblewrap(env: Env, cwd: string): Promise<string> {
  const isPlantable = (folder: string): boolean =>
    folder.includes("/node_modules/") || (cwd !== "/" && isWithin(folder, cwd));
  for (const folder of (childEnv(env).PATH ?? "").split(delimiter)) {
    if (!isAbsolute(folder) || isPlantable(folder)) continue;
    const program = join(folder, "bwrap");
    if (
      await access(program, constants.X_OK).then(
        () => true,
        () => false,
      )
    )
      return program;
  }
  throw new Error("bwrap is not on the PATH. Install bubblewrap, as with `apt install bubblewrap`.");
}
