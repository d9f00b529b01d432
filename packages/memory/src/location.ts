import { createHash } from "node:crypto";
import { mkdir, readFile, realpath, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";

const MAX_SLUG_CHARS = 200;
const OWNER_FILE = ".halyard-owner";

/**
 * The memory folder of a tenant's project, named as Claude Code names it so that existing memories are
 * found. Such names collide (`/a/b-c` and `/a/b/c`), so the first project to use one claims it.
 */
export async function memoryFolderOf(root: string, tenant: string, cwd: string): Promise<string> {
  const project = await projectOf(cwd);
  const base = tenant === "" ? root : join(root, ".tenants", digest(tenant));
  const slug = project.replace(/[^a-zA-Z0-9]/g, "-");
  const isOurs = slug.length <= MAX_SLUG_CHARS && (await claim(join(base, slug), project));
  return join(base, isOurs ? slug : `${slug.slice(0, MAX_SLUG_CHARS)}_${digest(project)}`, "memory");
}

function digest(text: string): string {
  return createHash("sha256").update(JSON.stringify(text)).digest("hex").slice(0, 32);
}

async function claim(folder: string, project: string): Promise<boolean> {
  const marker = join(folder, OWNER_FILE);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // Appending is atomic, so two claims at once both end up reading the same first line.
  const line = JSON.stringify(project);
  if (!(await stat(marker).catch(() => undefined))?.size)
    await writeFile(marker, `${line}\n`, { flag: "a", mode: 0o600 });
  return (await readFile(marker, "utf8")).split("\n")[0] === line;
}

/** The directory itself or, inside a git worktree, the same place in the main checkout. */
async function projectOf(cwd: string): Promise<string> {
  const directory = await realpath(cwd);
  for (let top = directory; top !== dirname(top); top = dirname(top)) {
    const git = await stat(join(top, ".git")).catch(() => undefined);
    if (!git) continue;
    const main = git.isFile() ? await mainCheckoutOf(top).catch(() => undefined) : undefined;
    return main ? join(main, relative(top, directory)) : directory;
  }
  return directory;
}

async function mainCheckoutOf(worktree: string): Promise<string | undefined> {
  const pathIn = async (folder: string, file: string): Promise<string> =>
    realpath(resolve(folder, (await readFile(join(folder, file), "utf8")).replace(/^gitdir:/, "").trim()));
  const gitDir = await pathIn(worktree, ".git");
  const common = await pathIn(gitDir, "commondir");
  // A folder can claim to be a worktree of anything. Only the repository's own record of it counts.
  const isRecorded = dirname(dirname(gitDir)) === common && (await pathIn(gitDir, "gitdir")) === join(worktree, ".git");
  return isRecorded && common.endsWith("/.git") ? dirname(common) : undefined;
}
