import type { ConfigSource } from "@halyard/core";
import type { Connection } from "./connection.js";
import type { Configured } from "./servers.js";

export interface McpServerStatus {
  readonly name: string;
  readonly source: ConfigSource;
  readonly file: string | undefined;
  readonly type: string | undefined;
  readonly status: "connected" | "connecting" | "failed" | "needs_auth" | "not_started" | "disabled" | "invalid";
  /** By the server's own names. */
  readonly tools: readonly string[];
  readonly diagnostics: readonly string[];
  /** The last 8,000 characters that its process printed there. */
  readonly stderr: string;
}

export function diagnosticsOf(configured: Configured, connection: Connection | undefined): string[] {
  const problem = connection?.problem;
  return [...configured.diagnostics, ...(problem ? [problem] : []), ...(connection?.catalog?.diagnostics ?? [])];
}

export function statusOf(configured: Configured, connection: Connection | undefined): McpServerStatus {
  return {
    name: configured.name,
    source: configured.layer.source,
    file: configured.layer.file,
    type: configured.server?.config.type,
    status: configured.server ? (connection?.status ?? "not_started") : configured.status,
    tools: connection?.catalog?.tools.map(({ name }) => name) ?? [],
    diagnostics: diagnosticsOf(configured, connection),
    stderr: connection?.stderr ?? "",
  };
}
