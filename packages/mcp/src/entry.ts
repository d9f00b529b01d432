import { type Env, isRecord } from "@halyard/core";
import type { InProcessServerConfig, McpServerConfig, OAuthConfig, RemoteServerConfig } from "./config.js";

type Entry = Record<string, unknown>;
type Expand = (text: string) => string;

const VARIABLE = /\$\{([A-Za-z_][\w.]*)(?::-([^}]*))?\}/g;

/** Expands `${VAR}` and `${VAR:-default}`. One that is unset and has no default is reported, and stays as it is. */
export function expander(variables: () => Env, onUnset: (name: string) => void): Expand {
  let known: Env | undefined;
  return (text) =>
    text.replace(VARIABLE, (whole, name: string, fallback: string | undefined) => {
      known ??= variables();
      const value = Object.hasOwn(known, name) ? known[name] : undefined;
      if (fallback !== undefined) return value || fallback;
      if (value === undefined) onUnset(name);
      return value ?? whole;
    });
}

/** An entry as it will be used. Throws what is wrong with it, without values, which may be secrets. */
export function readEntry(entry: unknown, expand: Expand): McpServerConfig {
  if (!isRecord(entry)) throw new Error("its entry must be an object");
  const common = { timeout: numberAt(entry, "timeout"), alwaysLoad: entry.alwaysLoad === true };
  const type = textAt(entry, "type") ?? (entry.url === undefined ? "stdio" : undefined);
  switch (type) {
    case "stdio": {
      const command = expand(textAt(entry, "command") ?? "");
      if (command.trim() === "") throw new Error("it has no `command`");
      const args = entry.args ?? [];
      if (!Array.isArray(args)) throw new Error("`args` must be an array");
      const expanded = args.map((arg, index) => expand(scalarText(arg, `args[${index}]`)));
      return { ...common, type, command, args: expanded, env: textsAt(entry, "env", expand) };
    }
    case "http":
    case "streamable-http":
      return { ...common, ...remoteEntry("http", entry, expand) };
    case "sse":
    case "ws":
      return { ...common, ...remoteEntry(type, entry, expand) };
    case "in_process": {
      const { server } = entry;
      const isServer = typeof server === "function" || (isRecord(server) && typeof server.connect === "function");
      if (!isServer) throw new Error("`server` must be an MCP server, or a function that makes one");
      return { ...common, type, server: server as InProcessServerConfig["server"] };
    }
    default:
      throw new Error('`type` must be "http", "sse" or "ws" for a `url`, and "stdio" for a `command`');
  }
}

function remoteEntry(type: RemoteServerConfig["type"], entry: Entry, expand: Expand): RemoteServerConfig {
  const url = URL.parse(expand(textAt(entry, "url") ?? ""));
  const [scheme, example] = type === "ws" ? [/^(ws|http)s?:$/, "wss://"] : [/^https?:$/, "https://"];
  if (!url || !scheme.test(url.protocol)) throw new Error(`\`url\` must be an address that starts like ${example}`);
  if (url.username || url.password) throw new Error("`url` must not hold credentials: put them in `headers`");
  const headers = textsAt(entry, "headers", expand);
  const oauth = oauthEntry(entry.oauth ?? {}, expand);
  return { type, url: url.href, headers, headersHelper: textAt(entry, "headersHelper"), oauth };
}

function oauthEntry(entry: unknown, expand: Expand): OAuthConfig {
  if (!isRecord(entry)) throw new Error("`oauth` must be an object");
  const [clientId, clientSecret, scopes] = ["clientId", "clientSecret", "scopes"].map(
    (key) => expand(textAt(entry, key) ?? "") || undefined,
  );
  const grant = entry.grant === "client_credentials" ? entry.grant : undefined;
  if (grant && !(clientId && clientSecret)) throw new Error("its OAuth grant needs `clientId` and `clientSecret`");
  return { clientId, clientSecret, scopes, grant, callbackPort: numberAt(entry, "callbackPort") };
}

function textAt(entry: Entry, key: string): string | undefined {
  const value = entry[key] ?? undefined;
  if (value === undefined || typeof value === "string") return value;
  throw new Error(`\`${key}\` must be text`);
}

function numberAt(entry: Entry, key: string): number | undefined {
  if (entry[key] === undefined || entry[key] === null) return undefined;
  const value = Number(scalarText(entry[key], key));
  if (value > 0) return value;
  throw new Error(`\`${key}\` must be a number above zero`);
}

function textsAt(entry: Entry, key: string, expand: Expand): Record<string, string> {
  const values = entry[key] ?? {};
  if (!isRecord(values)) throw new Error(`\`${key}\` must be an object`);
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name, expand(scalarText(value, `${key}.${name}`))]));
}

/** People write a port or a flag without quotes. */
function scalarText(value: unknown, place: string): string {
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") return String(value);
  throw new Error(`\`${place}\` must be text`);
}
