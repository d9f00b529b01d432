import type { LogEntry } from "./entries.js";
import { AgentError } from "./errors.js";
import type { InboxItem, Lease, SessionInfo, SessionKey, SessionPage, SessionQuery } from "./store.js";
import { infoAfter, type Store, type StoredRecord, sessionKeyText } from "./store.js";

interface Slot {
  info: SessionInfo | undefined;
  lease: Lease | undefined;
  readonly entries: LogEntry[];
  readonly inbox: Map<string, InboxItem>;
  readonly blobs: Map<string, string>;
  readonly childIds: Set<string>;
}

/** Keeps sessions in this process, for as long as the store is referenced. */
export function memoryStore(): Store {
  const slots = new Map<string, Slot>();
  const watchers = new Map<string, Set<() => void>>();
  const collections = new Map<string, Map<string, StoredRecord>>();

  const find = (session: SessionKey): Slot | undefined => slots.get(sessionKeyText(session));
  const open = (session: SessionKey): Slot =>
    obtain(slots, sessionKeyText(session), () => ({
      info: undefined,
      lease: undefined,
      entries: [],
      inbox: new Map(),
      blobs: new Map(),
      childIds: new Set(),
    }));
  const notify = (session: SessionKey): void => {
    for (const onChange of watchers.get(sessionKeyText(session)) ?? []) onChange();
  };

  function remove(session: SessionKey): void {
    const slot = find(session);
    if (!slot) return;
    slot.lease = undefined;
    slots.delete(sessionKeyText(session));
    for (const id of slot.childIds) remove({ tenant: session.tenant, id });
    notify(session);
  }

  function lease(session: SessionKey, slot: Slot): Lease {
    const own: Lease = {
      async append(entries) {
        if (slot.lease !== own) throw new AgentError("lease_lost", `The lease on session ${session.id} has ended.`);
        for (const entry of entries) slot.entries.push(entry);
        slot.info = infoAfter(session, slot.info, entries);
        const { tenant, parentId } = slot.info;
        if (parentId !== undefined) find({ tenant, id: parentId })?.childIds.add(session.id);
        notify(session);
      },
      async release() {
        if (slot.lease !== own) return;
        slot.lease = undefined;
        if (slot.entries.length + slot.inbox.size + slot.blobs.size === 0) slots.delete(sessionKeyText(session));
        notify(session);
      },
    };
    slot.lease = own;
    return own;
  }

  return {
    async acquire(session) {
      const slot = open(session);
      return slot.lease ? undefined : lease(session, slot);
    },
    async read(session, { after = 0, limit = Infinity } = {}) {
      return find(session)?.entries.slice(after, after + limit) ?? [];
    },
    async watch(session, onChange) {
      const key = sessionKeyText(session);
      const listeners = obtain(watchers, key, () => new Set()).add(onChange);
      return () => {
        if (listeners.delete(onChange) && listeners.size === 0) watchers.delete(key);
      };
    },
    async post(session, item) {
      const { inbox } = open(session);
      if (inbox.has(item.id)) return false;
      inbox.set(item.id, item);
      notify(session);
      return true;
    },
    async inbox(session, after) {
      const inbox = find(session)?.inbox;
      return inbox && inbox.size > after ? [...inbox.values()].slice(after) : [];
    },
    async putBlob(session, name, text) {
      open(session).blobs.set(name, text);
    },
    async getBlob(session, name) {
      return find(session)?.blobs.get(name);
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
      return [...(collections.get(sessionKeyText({ tenant, id: collection }))?.values() ?? [])];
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
    async delete(session) {
      remove(session);
    },
  };
}

/** The page that `query` asks for, ordered by id. */
export function pageOf(all: readonly SessionInfo[], query: SessionQuery): SessionPage {
  const { tenant, status, parentId, cursor, limit = 100 } = query;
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
