import { pageLimit, type SessionInfo, type SessionPage, type SessionQuery } from "@halyard/core";
import { fileNameOf, namesIn } from "./files.js";
import type { Layout } from "./layout.js";
import { type Claimant, hasLiveHolder } from "./lock.js";
import { readInfo } from "./session-info.js";
import { readIndex } from "./status-index.js";

const BOOKMARK_MS = 2_000;

/** Where the last page ended, so that the next need not read and sort the whole folder again. */
interface Bookmark {
  readonly nextQuery: string;
  readonly names: string[];
  readonly expiry: NodeJS.Timeout;
}

/** Finds a store's sessions, in the order of their folders' names. */
export class Listing {
  readonly #layout: Layout;
  readonly #claimant: Claimant;
  #bookmark: Bookmark | undefined;

  constructor(layout: Layout, claimant: Claimant) {
    this.#layout = layout;
    this.#claimant = claimant;
  }

  /** Logs are opened only until the page is full. */
  async page(query: SessionQuery): Promise<SessionPage> {
    const { tenant, status, parentId } = query;
    const limit = pageLimit(query);
    const tenantName = fileNameOf(tenant);
    const names = this.#takeBookmark(query) ?? (await this.#namesLastFirst(query));
    const sessions: SessionInfo[] = [];
    for (let name = names.pop(); name !== undefined; name = names.pop()) {
      const info = await readInfo(this.#layout.sessionNamed(tenantName, name));
      if (!info || info.parentId !== parentId || (status !== undefined && info.status !== status)) continue;
      if (sessions.push(info) < limit || names.length === 0) continue;
      this.#setBookmark({ ...query, cursor: name }, names);
      return { sessions, cursor: name };
    }
    return { sessions, cursor: undefined };
  }

  async abandoned(tenant: string | undefined): Promise<SessionInfo[]> {
    const candidates = await readIndex(this.#layout, this.#claimant);
    const abandoned: SessionInfo[] = [];
    for (const tenantName of tenant === undefined ? namesIn(this.#layout.tenants) : [fileNameOf(tenant)]) {
      for (const name of candidates(tenantName, "running")) {
        const paths = this.#layout.sessionNamed(tenantName, name);
        const info = await readInfo(paths);
        if (info?.status === "running" && !hasLiveHolder(paths.lock, this.#claimant.identity)) abandoned.push(info);
      }
    }
    return abandoned;
  }

  async #namesLastFirst({ tenant, status, parentId, cursor = "" }: SessionQuery): Promise<string[]> {
    const layout = this.#layout;
    let names: string[];
    if (parentId !== undefined) names = namesIn(layout.session({ tenant, id: parentId }).children);
    else if (status === undefined) names = namesIn(layout.sessionsOf(fileNameOf(tenant)));
    else names = (await readIndex(layout, this.#claimant))(fileNameOf(tenant), status);
    return names
      .filter((name) => name > cursor)
      .sort()
      .reverse();
  }

  #setBookmark(next: SessionQuery, names: string[]): void {
    clearTimeout(this.#bookmark?.expiry);
    const expiry = setTimeout(() => this.#takeBookmark(next), BOOKMARK_MS).unref();
    this.#bookmark = { nextQuery: textOf(next), names, expiry };
  }

  #takeBookmark(query: SessionQuery): string[] | undefined {
    if (this.#bookmark?.nextQuery !== textOf(query)) return undefined;
    const { names, expiry } = this.#bookmark;
    clearTimeout(expiry);
    this.#bookmark = undefined;
    return names;
  }
}

function textOf({ tenant, status, parentId, cursor }: SessionQuery): string {
  return JSON.stringify([tenant, status, parentId, cursor]);
}
