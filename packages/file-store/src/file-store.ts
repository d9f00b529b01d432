import { link, readFile, rename } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { AgentError, type SessionKey, type Store } from "@halyard/core";
import { deleteSession } from "./delete-session.js";
import { FileLease } from "./file-lease.js";
import {
  despiteDeletion,
  fileNameOf,
  makeFolder,
  namesIn,
  parseJson,
  removeAtOnce,
  replaceJson,
  sync,
  undefinedIfMissing,
  withDraft,
} from "./files.js";
import { postItem, readItems } from "./inbox.js";
import { Layout } from "./layout.js";
import { type LeaseOptions, leaseMsOf } from "./lease-keeper.js";
import { Listing } from "./listing.js";
import { takeLock } from "./lock.js";
import { withLog } from "./log-reader.js";
import { processIdentity } from "./process-identity.js";
import { deleteRecord, getRecord, listRecords, putRecord } from "./records.js";
import { watchFolder } from "./watch-folder.js";

export type FileStoreOptions = LeaseOptions;

/** Keeps sessions as JSON Lines under `dir`, which the processes of one machine can share. */
export function fileStore(dir: string | URL, options: FileStoreOptions = {}): Store {
  const path = dir instanceof URL ? fileURLToPath(dir) : dir;
  if (typeof path !== "string" || path === "") {
    throw new AgentError("invalid_option", "`fileStore` needs the path of a folder.");
  }
  const layout = new Layout(resolve(path));
  const claimant = { identity: processIdentity(), leaseMs: leaseMsOf(options) };
  const listing = new Listing(layout, claimant);
  const blobPath = (session: SessionKey, name: string): string => join(layout.session(session).blobs, fileNameOf(name));
  const write = async <Result>(work: () => Promise<Result>): Promise<Result> => {
    await layout.create();
    return despiteDeletion(work);
  };

  return {
    async acquire(session, onLost) {
      await layout.create();
      const paths = layout.session(session);
      const lock = await takeLock(paths.lock, claimant);
      return lock && FileLease.open({ layout, session, paths, lock, leaseMs: claimant.leaseMs, onLost });
    },
    async read(session, { after = 0, limit = Infinity } = {}) {
      return (await withLog(layout.session(session).log, (log) => log.read(after, limit))) ?? [];
    },
    async watch(session, onChange, { onlyPosts = false } = {}) {
      const { folder, log } = layout.session(session);
      return watchFolder(folder, onChange, onlyPosts ? basename(log) : undefined);
    },
    post: (session, item) => write(() => postItem(layout.session(session), item)),
    async inbox(session, after) {
      return readItems(layout.session(session), after);
    },
    putBlob: (session, name, text) => write(() => replaceJson(blobPath(session, name), text)),
    async getBlob(session, name) {
      const path = blobPath(session, name);
      const json = await readFile(path, "utf8").catch(undefinedIfMissing);
      return json === undefined ? undefined : parseJson<string>(json, path);
    },
    copyBlobs: (from, to) => write(() => linkFiles(layout.session(from).blobs, layout.session(to).blobs)),
    putRecord: (tenant, collection, record) => write(() => putRecord(layout.collection(tenant, collection), record)),
    getRecord: async (tenant, collection, key) => getRecord(layout.collection(tenant, collection), key),
    listRecords: async (tenant, collection) => listRecords(layout.collection(tenant, collection)),
    deleteRecord: async (tenant, collection, key) => deleteRecord(layout.collection(tenant, collection), key),
    deleteRecords: async (tenant, collection) => removeAtOnce(layout.collection(tenant, collection)),
    list: (query) => listing.page(query),
    abandoned: (query) => listing.abandoned(query?.tenant),
    delete: (session) => write(() => deleteSession(layout, claimant, session)),
  };
}

/** Blobs are replaced and never changed in place, so two sessions can share a file. */
async function linkFiles(from: string, to: string): Promise<void> {
  const names = namesIn(from);
  if (names.length === 0) return;
  await makeFolder(to);
  for (const name of names) {
    await withDraft(to, async (draft) => {
      await link(join(from, name), draft);
      await rename(draft, join(to, name));
    });
  }
  await sync(to);
}
