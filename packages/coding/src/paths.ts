import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { SessionContext, ToolPermission } from "@halyard/tools";
import type { Workspace } from "./workspace.js";

/** The absolute form of a path that the model gave. */
export function absolutePath(path: string, { cwd, env }: Pick<SessionContext, "cwd" | "env">): string {
  return path === "~" || path.startsWith("~/") ? join(env.HOME ?? homedir(), path.slice(1)) : resolve(cwd, path);
}

function isInside(path: string, directory: string): boolean {
  const route = relative(directory, path);
  return route !== ".." && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** Short for what is inside the session's directory, and absolute for the rest. */
export function displayPath(path: string, cwd: string): string {
  return isInside(path, cwd) ? relative(cwd, path) || "." : path;
}

/** Reading needs no approval inside the session's directory, unless a link leads out of it. */
export async function readPermission(workspace: Workspace, path: string, cwd: string): Promise<ToolPermission> {
  const [target, root] = await Promise.all([workspace.realPath(path), workspace.realPath(cwd)]);
  return isInside(target, root)
    ? { behavior: "allow", message: "It reads inside the working directory." }
    : { behavior: "ask", message: `${target} is outside the working directory.` };
}
