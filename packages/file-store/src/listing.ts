import type { LogEntry, SessionInfo, SessionKey, SessionPage, SessionQuery } from "@halyard/core";
import { AgentError, infoAfter, pageLimit } from "@halyard/core";
import { fileNameOf, namesIn, readJson } from "./files.js";
import type { Layout, SessionPaths } from "./layout.js";
import { hasLiveHolder } from "./lock.js";
import { withLog } from "./log-reader.js";
import type { ProcessIdentity } from "./process-identity.js";

const setsStatus = ({ type }: LogEntry): boolean =>
  type === "run_started" || type === "run_resumed" || type === "run_ended";

/** Read from the two ends of the log, so that no crash can leave it out of step. */
export function readInfo(paths: SessionPaths): Promise<SessionInfo | undefined> {
  return withLog(paths.log, async (log) => {
    const session = readJson<SessionKey>(paths.key);
    if (!session) return undefined;
    let info: SessionInfo | undefined;
    const fold = (entry: LogEntry): void => {
      info = infoAfter(session, info, [entry]);
    };
    // Damage must not hide the other sessions, or stop this one's deletion. Opening it reports the place.
    try {
      await log.scan(0, (entry) => {
        fold(entry);
        return entry.type !== "session_configured";
      });
      // Only a run makes requests, so a long one need not be read back to its start. A child can inherit them.
      const isRoot = info?.parentId === undefined;
      let last: LogEntry | undefined;
      const telling = await log.findLast((entry) => {
        last = entry;
        return setsStatus(entry) || (isRoot && entry.type === "request_started");
      });
      if (telling) fold(telling.entry);
      if (last) fold(last);
      return info && telling?.entry.type === "request_started" ? { ...info, status: "running" } : info;
    } catch (error) {
      if (!(error instanceof AgentError)) throw error;
      return { ...infoAfter(session, info, []), status: "failed" };
    }
  });
}

/** Ordered by folder name. Logs are opened only until the page is full. */
export async function listSessions(layout: Layout, query: SessionQuery): Promise<SessionPage> {
  const { tenant, status, parentId, cursor = "" } = query;
  const limit = pageLimit(query);
  const tenantName = fileNameOf(tenant);
  const folder =
    parentId === undefined ? layout.sessionsOf(tenantName) : layout.session({ tenant, id: parentId }).children;
  const names = namesIn(folder).filter((name) => name > cursor);
  const sessions: SessionInfo[] = [];
  for (const name of names.sort()) {
    const info = await readInfo(layout.sessionNamed(tenantName, name));
    if (!info || info.parentId !== parentId || (status !== undefined && info.status !== status)) continue;
    if (sessions.push(info) === limit) return { sessions, cursor: name === names.at(-1) ? undefined : name };
  }
  return { sessions, cursor: undefined };
}

export async function listAbandoned(
  layout: Layout,
  identity: ProcessIdentity,
  tenant?: string,
): Promise<SessionInfo[]> {
  const abandoned: SessionInfo[] = [];
  for (const tenantName of tenant === undefined ? namesIn(layout.tenants) : [fileNameOf(tenant)]) {
    for (const name of namesIn(layout.sessionsOf(tenantName))) {
      const paths = layout.sessionNamed(tenantName, name);
      const info = await readInfo(paths);
      if (info?.status === "running" && !hasLiveHolder(paths.lock, identity)) abandoned.push(info);
    }
  }
  return abandoned;
}
