import { AgentError, entriesOf, Redactor, type SessionKey, type Store } from "@halyard/core";
import { withView } from "../access.js";
import { type Handle, sessionNotFound } from "../handle.js";
import { Auditor, type AuditRecord } from "./records.js";
import { timeline } from "./timeline.js";

/** What users, models and tools wrote. The other members say what happened, and stay whole. */
const CONTENT_MEMBERS = new Set(["text", "input", "updatedInput", "summary", "reason", "message", "data", "by"]);

export async function auditOf(handle: Handle): Promise<AuditRecord[]> {
  const { hub, store, session } = handle;
  if ((await withView(handle, ({ seq }) => seq)) === 0) throw sessionNotFound(session);
  const redactor = Redactor.of((await hub.config.deps()).extensions);
  const records = await recordsOf(store, session);
  if (!redactor) return records;
  return records.map((record) => {
    const members = Object.entries(record).map(([name, value]) => [
      name,
      CONTENT_MEMBERS.has(name) ? redactor.json(value, "export") : value,
    ]);
    return Object.fromEntries(members) as AuditRecord;
  });
}

export async function exportAudit(handle: Handle, format: "jsonl" | "html"): Promise<string> {
  if (format !== "jsonl" && format !== "html")
    throw new AgentError("invalid_option", '`format` must be "jsonl" or "html".');
  const records = await auditOf(handle);
  if (format === "html") return timeline(handle.session.id, records);
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}

/** A session's records in the order of its log, and then those of each child. */
async function recordsOf(store: Store, session: SessionKey): Promise<AuditRecord[]> {
  const auditor = new Auditor(session.id);
  const own: AuditRecord[] = [];
  for await (const entry of entriesOf({ store, session })) {
    const record = auditor.recordOf(entry);
    // A copy, since a store may hand out the very objects that it keeps.
    if (record) own.push(JSON.parse(JSON.stringify(record)));
  }
  const parts = [own];
  for (const child of await childrenOf(store, session)) parts.push(await recordsOf(store, child));
  return parts.flat();
}

async function childrenOf(store: Store, { tenant, id: parentId }: SessionKey): Promise<SessionKey[]> {
  const children = [];
  let cursor: string | undefined;
  do {
    const page = await store.list({ tenant, parentId, cursor });
    children.push(...page.sessions);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return children.sort((a, b) => a.createdAt - b.createdAt).map(({ id }) => ({ tenant, id }));
}
