import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Roots } from "./project.js";

export type RootOverrides = { readonly [Name in keyof Roots]?: string | undefined };

/** Once `home` or `user` is given, neither falls back to the process's own. */
export function resolveRoots({ managed, home, user, ceiling }: RootOverrides): Roots {
  const ownUser = (): string => process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude");
  return {
    managed: resolve(managed ?? managedRoot()),
    home: resolve(home ?? user ?? homedir()),
    user: resolve(user ?? (home === undefined ? ownUser() : join(home, ".claude"))),
    ceiling: ceiling && resolve(ceiling),
  };
}

/** A directory's `.claude` folder, unless that is a user's, which only the "user" source may read. */
export function claudeFolderIn(directory: string, roots: Roots): string | undefined {
  const folder = join(directory, ".claude");
  return folder === roots.user || directory === homedir() ? undefined : folder;
}

function managedRoot(): string {
  if (process.platform === "darwin") return "/Library/Application Support/ClaudeCode";
  return process.platform === "win32" ? "C:\\Program Files\\ClaudeCode" : "/etc/claude-code";
}
