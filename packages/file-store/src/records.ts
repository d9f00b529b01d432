import { rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { AgentError, byRecordKey, type StoredRecord } from "@halyard/core";
import {
  FOLDER_IN_USE,
  fileNameOf,
  makeFolder,
  namesIn,
  readJson,
  remove,
  removeAtOnce,
  succeeds,
  sync,
  syncUnlessDeleted,
  uniqueName,
  withDraft,
  writeSynced,
} from "./files.js";

// A record is a folder. Its empty file `<name>.head` points at its value, `<name>.json`. An update
// renames the head, which only one of several writers can do, and which needs no lock.
const HEAD = ".head";
const READ_ATTEMPTS = 100;
const RECORDS_PER_TICK = 100;

export async function putRecord(collection: string, { key, value, version }: StoredRecord): Promise<boolean> {
  const folder = join(collection, fileNameOf(key));
  const current = readHead(folder);
  if ((current?.record.version ?? 0) !== version - 1) return false;
  const text = JSON.stringify({ key, value, version });
  return current ? update(folder, current.name, text) : create(folder, text);
}

export function getRecord(collection: string, key: string): StoredRecord | undefined {
  return readHead(join(collection, fileNameOf(key)))?.record;
}

export async function listRecords(collection: string): Promise<StoredRecord[]> {
  const records: StoredRecord[] = [];
  for (const name of namesIn(collection)) {
    const head = readHead(join(collection, name));
    if (head && records.push(head.record) % RECORDS_PER_TICK === 0) await setImmediate();
  }
  return records.sort(byRecordKey);
}

export function deleteRecord(collection: string, key: string): Promise<void> {
  return removeAtOnce(join(collection, fileNameOf(key)));
}

function create(folder: string, text: string): Promise<boolean> {
  return withDraft(dirname(folder), async (draft) => {
    const name = uniqueName();
    await makeFolder(draft);
    await writeSynced(join(draft, `${name}.json`), text);
    await writeSynced(join(draft, name + HEAD), "");
    await sync(draft);
    const hasWon = await succeeds(rename(draft, folder), ...FOLDER_IN_USE);
    if (hasWon) await syncUnlessDeleted(dirname(folder));
    return hasWon;
  });
}

async function update(folder: string, oldName: string, text: string): Promise<boolean> {
  const name = uniqueName();
  const hasWon =
    (await succeeds(writeSynced(join(folder, `${name}.json`), text), "ENOENT")) &&
    (await succeeds(rename(join(folder, oldName + HEAD), join(folder, name + HEAD)), "ENOENT"));
  if (hasWon) await syncUnlessDeleted(folder);
  await remove(join(folder, `${hasWon ? oldName : name}.json`));
  return hasWon;
}

/** Tries again if an update comes between finding the head and reading the value. */
function readHead(folder: string): { name: string; record: StoredRecord } | undefined {
  for (let attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
    const names = namesIn(folder);
    if (names.length === 0) return undefined;
    const name = names.find((file) => file.endsWith(HEAD))?.slice(0, -HEAD.length);
    const record = name && readJson<StoredRecord>(join(folder, `${name}.json`));
    if (record) return { name, record };
  }
  throw new AgentError("log_corrupt", `The record in ${folder} is damaged: its head or its value is missing.`);
}
