import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { AgentError, type SessionKey, type SessionStatus } from "@halyard/core";
import { fileNameOf, makeFolder, readJson, replaceJson } from "./files.js";

const LAYOUT_VERSION = 1;

/** Where the parts of one session lie. */
export interface SessionPaths {
  readonly folder: string;
  /** Holds the `SessionKey`, which the folder's name does not give back. */
  readonly key: string;
  readonly log: string;
  readonly inbox: string;
  readonly blobs: string;
  /** Holds a link to each child's key, named like the child's folder. */
  readonly children: string;
  /** Outside `folder`, so that a session can be locked before it exists and while it is deleted. */
  readonly lock: string;
  /** An empty folder that is there while the session rests in this status. */
  readonly mark: (status: SessionStatus) => string;
}

/** The folders of a store. docs/log-format.md describes them. */
export class Layout {
  readonly locks: string;
  /** Vouches for the status index. It lies among the locks, so that whatever loses those loses this too. */
  readonly indexSeal: string;
  readonly #root: string;
  readonly #tenants: string;
  readonly #marker: string;
  #isMarked = false;

  constructor(root: string) {
    this.locks = join(root, "locks");
    this.indexSeal = join(this.locks, ".indexed");
    this.#root = root;
    this.#tenants = join(root, "tenants");
    this.#marker = join(root, "halyard-store.json");
  }

  get tenants(): string {
    this.#checkVersion();
    return this.#tenants;
  }

  session({ tenant, id }: SessionKey): SessionPaths {
    return this.sessionNamed(fileNameOf(tenant), fileNameOf(id));
  }

  sessionNamed(tenantName: string, name: string): SessionPaths {
    const folder = `${this.sessionsOf(tenantName)}/${name}`;
    return {
      folder,
      key: `${folder}/session.json`,
      log: `${folder}/log.jsonl`,
      inbox: `${folder}/inbox`,
      blobs: `${folder}/blobs`,
      children: `${folder}/children`,
      lock: `${this.locks}/${tenantName}.${name}`,
      mark: (status) => `${this.marks(tenantName, status)}/${name}`,
    };
  }

  sessionsOf(tenantName: string): string {
    return `${this.tenants}/${tenantName}/sessions`;
  }

  marks(tenantName: string, status: SessionStatus): string {
    return `${this.tenants}/${tenantName}/status/${status}`;
  }

  collection(tenant: string, collection: string): string {
    return join(this.tenants, fileNameOf(tenant), "records", fileNameOf(collection));
  }

  /** Call before writing. Reading alone creates nothing. */
  async create(): Promise<void> {
    this.#checkVersion();
    if (this.#isMarked) return;
    if (!existsSync(this.#tenants)) await makeFolder(this.indexSeal);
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
