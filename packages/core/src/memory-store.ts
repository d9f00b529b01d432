import type { LogEntry } from "./entries.js";
import type { AgentError } from "./errors.js";
import type {
  InboxItem,
  Lease,
  SessionInfo,
  SessionKey,
  SessionPage,
  SessionQuery,
  Store,
  StoredRecord,
} from "./store.js";
import { byRecordKey, checkSequence, infoAfter, leaseLost, pageLimit, sessionKeyText } from "./store.js";

interface Slot {
  info: SessionInfo | undefined;
  lease: Lease | undefined;
  onLost: ((error: AgentError) => void) | undefined;
  readonly entries: LogEntry[];
  readonly inbox: InboxItem[];
  readonly postedIds: Set<string>;
  readonly blobs: Map<string, string>;
  readonly childIds: Set<string>;
}

/** Keeps sessions in this process, for as long as the store is referenced. */
export function memoryStore(): Store {
  const slots = new Map<string, Slot>();
  const watchers = new Map<string, Set<(isPost: boolean) => void>>();
  const collections = new Map<string, Map<string, StoredRecord>>();

  const find = (session: SessionKey): Slot | undefined => slots.get(sessionKeyText(session));
  const open = (session: SessionKey): Slot =>
    obtain(slots, sessionKeyText(session), () => ({
      info: undefined,
      lease: undefined,
      onLost: undefined,
      entries: [],
      inbox: [],
      postedIds: new Set(),
      blobs: new Map(),
      childIds: new Set(),
    }));
  const notify = (session: SessionKey, { isPost = false } = {}): void => {
    if (watchers.size === 0) return;
    for (const listener of watchers.get(sessionKeyText(session)) ?? []) listener(isPost);
  };

  function remove(session: SessionKey): void {
    const slot = find(session);
    if (!slot) return;
    slot.lease = undefined;
    slots.delete(sessionKeyText(session));
    const { tenant } = session;
    if (slot.info?.parentId !== undefined) find({ tenant, id: slot.info.parentId })?.childIds.delete(session.id);
    for (const id of slot.childIds) remove({ tenant, id });
    slot.onLost?.(leaseLost(session));
    notify(session);
  }

  function lease(session: SessionKey, slot: Slot): Lease {
    const own: Lease = {
      async append(entries) {
        if (slot.lease !== own) throw leaseLost(session);
        if (entries.length === 0) return;
        checkSequence(session, slot.entries.length, entries);
        for (const entry of entries) slot.entries.push(entry);
        const knownParentId = slot.info?.parentId;
        slot.info = infoAfter(session, slot.info, entries);
        const { tenant, parentId } = slot.info;
        if (parentId !== undefined && !knownParentId) open({ tenant, id: parentId }).childIds.add(session.id);
        notify(session);
      },
      async release() {
        if (slot.lease !== own) return;
        slot.lease = undefined;
        slot.onLost = undefined;
        const isEmpty = slot.entries.length + slot.inbox.length + slot.blobs.size + slot.childIds.size === 0;
        if (isEmpty) slots.delete(sessionKeyText(session));
        notify(session);
      },
    };
    slot.lease = own;
    return own;
  }

  return {
    async acquire(session, onLost) {
      const slot = open(session);
      if (slot.lease) return undefined;
      slot.onLost = onLost;
      return lease(session, slot);
    },
    async read(session, { after = 0, limit = Infinity } = {}) {
      return find(session)?.entries.slice(after, after + limit) ?? [];
    },
    async watch(session, onChange, { onlyPosts = false } = {}) {
      const key = sessionKeyText(session);
      const listener = (isPost: boolean): void => {
        if (isPost || !onlyPosts) onChange();
      };
      const listeners = obtain(watchers, key, () => new Set()).add(listener);
      return () => {
        if (listeners.delete(listener) && listeners.size === 0) watchers.delete(key);
      };
    },
    async post(session, item) {
      const { inbox, postedIds } = open(session);
      if (postedIds.has(item.id)) return false;
      postedIds.add(item.id);
      inbox.push(item);
      notify(session, { isPost: true });
      return true;
    },
    async inbox(session, after) {
      return find(session)?.inbox.slice(after) ?? [];
    },
    async putBlob(session, name, text) {
      open(session).blobs.set(name, text);
    },
    async getBlob(session, name) {
      return find(session)?.blobs.get(name);
    },
    async copyBlobs(from, to) {
      for (const [name, text] of find(from)?.blobs ?? []) open(to).blobs.set(name, text);
    },
    async putRecord(tenant, collection, record) {
      const records = obtain(collections, sessionKeyText({ tenant, id: collection }), () => new Map());
      if ((records.get(record.key)?.version ?? 0) !== record.version - 1) return false;
      records.set(record.key, record);
      return true;
    },
    async getRecord(tenant, collection, key) {
      return collections.get(sessionKeyText({ tenant, id: collection }))?.get(key);
    },
    async listRecords(tenant, collection) {
      return [...(collections.get(sessionKeyText({ tenant, id: collection }))?.values() ?? [])].sort(byRecordKey);
    },
    async deleteRecord(tenant, collection, key) {
      const name = sessionKeyText({ tenant, id: collection });
      const records = collections.get(name);
      if (records?.delete(key) && records.size === 0) collections.delete(name);
    },
    async deleteRecords(tenant, collection) {
      collections.delete(sessionKeyText({ tenant, id: collection }));
    },
    async list(query) {
      return pageOf(
        [...slots.values()].flatMap((slot) => slot.info ?? []),
        query,
      );
    },
    async abandoned({ tenant } = {}) {
      return [...slots.values()]
        .flatMap(({ info, lease }) => (info?.status === "running" && !lease ? info : []))
        .filter((info) => tenant === undefined || info.tenant === tenant);
    },
    async delete(session) {
      remove(session);
    },
  };
}

/** The page that `query` asks for, ordered by id. */
function pageOf(all: readonly SessionInfo[], query: SessionQuery): SessionPage {
  const { tenant, status, parentId, cursor } = query;
  const limit = pageLimit(query);
  const matching = all
    .filter((info) => info.tenant === tenant && info.parentId === parentId)
    .filter((info) => (status === undefined || info.status === status) && (cursor === undefined || info.id > cursor))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  const sessions = matching.slice(0, limit);
  return { sessions, cursor: matching.length > limit ? sessions.at(-1)?.id : undefined };
}

function obtain<Value>(map: Map<string, Value>, key: string, create: () => NoInfer<Value>): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}
