import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { hasCode } from "./files.js";

/** Lets a lease be taken at once from a process that has died on this host. */
export interface ProcessIdentity {
  /** Names this process, in letters, digits and dashes. */
  readonly name: string;
  /** `true` only if that is certain: a process on another host or in another container may be alive. */
  hasDied(name: string): boolean;
}

export function processIdentity(): ProcessIdentity {
  // Containers can share a host name and still number their processes apart.
  const pidSpace = [
    hostname(),
    fromProc(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")),
    fromProc(() => readlinkSync("/proc/self/ns/pid")),
  ];
  const host = createHash("sha256").update(pidSpace.join()).digest("hex").slice(0, 16);
  return {
    name: `${host}-${process.pid}-${statusOf(process.pid)?.startTicks ?? ""}`,
    hasDied(name) {
      const [itsHost, pid, startTicks] = name.split("-");
      if (itsHost !== host) return false;
      const status = statusOf(Number(pid));
      // Another start time means that the number has gone to a new process.
      return status ? status.isZombie || status.startTicks !== startTicks : !exists(Number(pid));
    },
  };
}

function statusOf(pid: number): { isZombie: boolean; startTicks: string | undefined } | undefined {
  const stat = fromProc(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  // The fields follow the command's name, which may itself hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields && { isZombie: fields[0] === "Z", startTicks: fields[19] };
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, "ESRCH");
  }
}

/** Only Linux has /proc, and it may hide other users' processes. */
function fromProc(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
