import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { AgentError, type SessionKey } from "@halyard/core";
import { fileNameOf, readJson, replaceJson } from "./files.js";

const LAYOUT_VERSION = 1;

/** Where the parts of one session lie. */
export interface SessionPaths {
  readonly folder: string;
  /** Holds the `SessionKey`, which the folder's name does not give back. */
  readonly key: string;
  readonly log: string;
  readonly inbox: string;
  readonly blobs: string;
  /** Holds an empty folder for each child, named like the child's own. */
  readonly children: string;
  /** Outside `folder`, so that a session can be locked before it exists and while it is deleted. */
  readonly lock: string;
}

/** The folders of a store. docs/log-format.md describes them. */
export class Layout {
  readonly #root: string;
  readonly #marker: string;
  #isMarked = false;

  constructor(root: string) {
    this.#root = root;
    this.#marker = join(root, "halyard-store.json");
  }

  get tenants(): string {
    this.#checkVersion();
    return join(this.#root, "tenants");
  }

  session({ tenant, id }: SessionKey): SessionPaths {
    return this.sessionNamed(fileNameOf(tenant), fileNameOf(id));
  }

  sessionNamed(tenantName: string, name: string): SessionPaths {
    const folder = join(this.sessionsOf(tenantName), name);
    return {
      folder,
      key: `${folder}/session.json`,
      log: `${folder}/log.jsonl`,
      inbox: `${folder}/inbox`,
      blobs: `${folder}/blobs`,
      children: `${folder}/children`,
      lock: join(this.#root, "locks", `${tenantName}.${name}`),
    };
  }

  sessionsOf(tenantName: string): string {
    return join(this.tenants, tenantName, "sessions");
  }

  collection(tenant: string, collection: string): string {
    return join(this.tenants, fileNameOf(tenant), "records", fileNameOf(collection));
  }

  /** Call before writing. Reading alone creates nothing. */
  async create(): Promise<void> {
    this.#checkVersion();
    if (this.#isMarked) return;
    await replaceJson(this.#marker, { version: LAYOUT_VERSION });
    // A store inside a project must stay out of its commits, and out of an agent's searches.
    await writeFile(join(this.#root, ".gitignore"), "\n/tenants/\n/locks/\n", { flag: "a", mode: 0o600 });
  }

  #checkVersion(): void {
    if (this.#isMarked) return;
    const version = readJson<{ version: number }>(this.#marker)?.version;
    if (version !== undefined && version > LAYOUT_VERSION) {
      const problem = `${this.#root} has layout version ${version}, and this release reads up to version ${LAYOUT_VERSION}.`;
      throw new AgentError("log_too_new", `${problem} Upgrade Halyard to open the store.`);
    }
    this.#isMarked = version !== undefined;
  }
}
