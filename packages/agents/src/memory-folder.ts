import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, lstat, realpath, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { RunScope } from "@halyard/core";
import type { AgentType } from "./agent-type.js";
import { requireNoLink } from "./links.js";

/** Where an agent type keeps its memories. One that does not exist yet starts as a copy of the project's snapshot. */
export async function memoryFolderFor(type: AgentType, parent: RunScope, userFolder?: string): Promise<string> {
  const { view, session } = parent.root;
  const project = await realpath(view.setup?.cwd ?? view.cwd);
  const name = folderName(type.name);
  const tenant = session.tenant === "" ? [] : [".tenants", digest(session.tenant)];
  // A host that has not let the user's files be read has not let them be written either.
  const home = type.memory === "user" ? userFolder : undefined;
  const route = join(type.memory === "project" || home ? "agent-memory" : "agent-memory-local", ...tenant, name);
  if (!home) await requireNoLink(project, join(".claude", route));
  const folder = join(home ?? join(project, ".claude"), route);

  const snapshot = join(".claude", "agent-memory-snapshots", name);
  if (existsSync(folder) || !existsSync(join(project, snapshot))) return folder;
  await requireNoLink(project, snapshot);
  await seed(folder, join(project, snapshot));
  return folder;
}

/** All or nothing, since siblings of one type start together. */
async function seed(folder: string, snapshot: string): Promise<void> {
  const draft = `${folder}.${randomUUID()}`;
  try {
    await cp(snapshot, draft, { recursive: true, filter: async (path) => !(await lstat(path)).isSymbolicLink() });
    await rename(draft, folder);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
}

function folderName(name: string): string {
  return /^\w[\w-]{0,99}$/.test(name) ? name : `${name.replace(/[^\w-]/g, "-").slice(0, 60)}-${digest(name)}`;
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}
