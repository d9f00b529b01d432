import type { Spawn } from "@halyard/core";

export interface FileInfo {
  readonly kind: "file" | "directory" | "other";
  readonly size: number;
  readonly modifiedAt: number;
}

/** Where the coding tools act: this machine by default, or a container or a remote one. Paths are absolute. */
export interface Workspace {
  /** Follows links. `undefined` if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** With every link resolved, also where the path or a link's target does not exist yet. */
  realPath(path: string): Promise<string>;
  read(path: string): AsyncIterable<Uint8Array>;
  /** Creates missing folders. An existing file keeps its mode, and is never left half written. */
  write(path: string, bytes: Uint8Array): Promise<void>;
  /** Removes one file. */
  remove(path: string): Promise<void>;
  readonly spawn: Spawn;
  /** The ripgrep program to spawn. */
  ripgrep(): Promise<string>;
}
