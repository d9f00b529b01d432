import { readdirSync, readFileSync } from "node:fs";

const MS_PER_TICK = 10;

/** A process can end between two looks at it, and only Linux has /proc. */
function ifThere<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const procFile = (path: string): string => ifThere(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

function familyOf(pid: string): string[] {
  const threads = ifThere(() => readdirSync(`/proc/${pid}/task`)) ?? [];
  const children = threads.flatMap((thread) => procFile(`${pid}/task/${thread}/children`).match(/\d+/g) ?? []);
  return [pid, ...children.flatMap(familyOf)];
}

/** Fields 14 to 17 of proc_pid_stat(5): its own user and system time, and those of the children it has reaped. */
function ticksOf(pid: string): number[] {
  const stat = procFile(`${pid}/stat`);
  const fromThirdField = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fromThirdField.slice(11, 15).map(Number);
}

/** The CPU time so far of this process and all below it, and the sum of the peaks of those that still run. */
export function usage(): { cpuMs: number; peakMb: number } {
  const family = familyOf(String(process.pid));
  const { user, system } = process.cpuUsage();
  // Its own two figures are known more exactly.
  const childTicks = sum(family.flatMap(ticksOf).slice(2));
  const peakKb = sum(family.map((pid) => Number(/VmHWM:\s*(\d+)/.exec(procFile(`${pid}/status`))?.[1] ?? 0)));
  return {
    cpuMs: (user + system) / 1000 + childTicks * MS_PER_TICK,
    peakMb: (peakKb || process.resourceUsage().maxRSS) / 1024,
  };
}
