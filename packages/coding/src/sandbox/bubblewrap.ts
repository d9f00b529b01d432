import { constants, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Backend, Confinement } from "./backend.js";
import type { Zone } from "./layout.js";
import { socketFilter } from "./seccomp.js";

/**
 * Runs in the command's network namespace and outside its sandbox, and carries each proxy's port to the
 * host. The command starts once the ports are open, and gets the NODE_OPTIONS that this must not obey.
 */
const BRIDGE = `
const net = require("node:net");
const [routes, program, ...args] = process.argv.slice(1);
const open = ({ port, hostSide }) => new Promise((ready) => {
  net.createServer({ allowHalfOpen: true }, (inside) => {
    const outside = net.connect({ path: hostSide, allowHalfOpen: true });
    for (const [from, to] of [[inside, outside], [outside, inside]]) from.on("error", () => to.destroy()).unref().pipe(to);
  }).listen(port, "127.0.0.1", ready).unref();
});
Promise.all(JSON.parse(routes).map(open)).then(() => {
  const { HALYARD_NODE_OPTIONS: NODE_OPTIONS, ...env } = process.env;
  process.on("SIGTERM", () => {});
  require("node:child_process")
    .spawn(program, args, { stdio: "inherit", env: NODE_OPTIONS ? { ...env, NODE_OPTIONS } : env })
    .on("exit", (code) => { process.exitCode = code ?? 1; });
});`;

const WITHOUT_NODE_OPTIONS = 'export HALYARD_NODE_OPTIONS="$NODE_OPTIONS"; unset NODE_OPTIONS; exec "$@"';

// The command is the first process of its namespace, so whatever it started ends with it. There is no
// --new-session, since the spawn has no terminal and the command must stay in the group that is killed.
const ISOLATION = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--as-pid-1"];

export function bubblewrap(program: string): Backend {
  const filter = socketFilter(process.arch);
  return {
    hasOwnLoopback: true,
    programs: [program, process.execPath],
    async prefix({ zones, cwd, folder, unixSockets, proxies }: Confinement) {
      const root = zones[0]?.path === "/" ? [] : ["--ro-bind", "/", "/"];
      const sealed = zones.filter(({ access, isDirectory }) => access === "none" && isDirectory);
      const isSystem = ({ path }: Zone): boolean => path === "/";
      let words: [string, ...string[]] = [
        program,
        ...ISOLATION,
        ...(proxies.length > 0 ? ["--share-net"] : []),
        ...root,
        ...zones.filter(isSystem).flatMap(mount),
        ...["--dev", "/dev", "--proc", "/proc"],
        ...zones.filter((zone) => !isSystem(zone)).flatMap(mount),
        // Last, since what is reopened inside them needs its mount point made first.
        ...sealed.flatMap(({ path }) => ["--remount-ro", path]),
        // Left to itself, it would run the command in the home directory if this one is hidden.
        ...["--chdir", cwd],
      ];
      if (unixSockets !== "all") {
        if (!filter)
          throw new Error(
            `Unix sockets cannot be blocked on ${process.arch}. Set sandbox.network.allowAllUnixSockets.`,
          );
        const file = join(folder, "socket-filter");
        // Another command may be reading it, so it is never truncated.
        await writeFile(file, filter, { flag: constants.O_WRONLY | constants.O_CREAT });
        words = ["/bin/sh", "-c", 'exec "$@" 8<"$0"', file, ...words, "--seccomp", "8"];
      }
      if (proxies.length === 0) return [...words, "--"];
      const network = [program, "--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "--"];
      const bridge = [process.execPath, "-e", BRIDGE, "--", JSON.stringify(proxies)];
      return ["/bin/sh", "-c", WITHOUT_NODE_OPTIONS, "sh", ...network, ...bridge, ...words, "--"];
    },
  };
}

function mount({ path, access, isDirectory }: Zone): string[] {
  if (access !== "none") return [access === "write" ? "--bind" : "--ro-bind", path, path];
  // Bound without device access, /dev/null can be neither read nor written.
  return isDirectory ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}
