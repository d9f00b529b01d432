import type { Zone } from "./layout.js";

/** What one command may do. */
export interface Confinement {
  readonly zones: readonly Zone[];
  readonly cwd: string;
  /** A folder that is hidden from the command, for the backend's own files. */
  readonly folder: string;
  readonly unixSockets: "all" | readonly string[];
  readonly allowLocalBinding: boolean;
  /** The host's side of each proxy: a Unix socket or a loopback port. */
  readonly proxies: readonly { readonly hostSide: string | number; readonly port: number }[];
}

/** An operating system's way of confining a process. */
export interface Backend {
  /** Whether commands have a loopback of their own, so that a proxy is reached through a Unix socket. */
  readonly hasOwnLoopback: boolean;
  /** The programs that it runs outside, which a command must not be able to replace. */
  readonly programs: readonly string[];
  /** The words to put before a program and its arguments. */
  prefix(confinement: Confinement): Promise<readonly [program: string, ...args: string[]]>;
}
