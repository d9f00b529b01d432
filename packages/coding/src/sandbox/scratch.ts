import { mkdir, mkdtemp, readdir, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Resource, RunScope } from "@halyard/core";

export interface ScratchPaths {
  /** Hidden from commands. */
  readonly folder: string;
  /** Their TMPDIR. */
  readonly temporary: string;
}

/** A session's folder for as long as it is live in this process. */
export class Scratch implements Resource {
  readonly paths = create();

  static of(run: RunScope): Promise<ScratchPaths> {
    return run.resources.use("sandbox-scratch", () => new Scratch()).paths;
  }

  async dispose(): Promise<string | undefined> {
    const { folder, temporary } = await this.paths;
    const wasUsed = (await readdir(temporary)).length > 0;
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    return wasUsed ? `The files in ${temporary} were removed. $TMPDIR now names a new, empty folder.` : undefined;
  }
}

async function create(): Promise<ScratchPaths> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "halyard-box-")));
  const temporary = join(folder, "tmp");
  await mkdir(temporary);
  return { folder, temporary };
}
