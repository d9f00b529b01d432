import { AgentError, infoAfter, type LogEntry, type SessionInfo, type SessionKey } from "@halyard/core";
import { readJson } from "./files.js";
import type { SessionPaths } from "./layout.js";
import { withLog } from "./log-reader.js";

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
