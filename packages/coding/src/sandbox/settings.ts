import { AgentError, type ConfigLayer, isRecord } from "@halyard/core";

/** The `sandbox` object of a settings file. */
export interface SandboxSettings {
  readonly enabled?: boolean | undefined;
  /** Accepted, and ignored: an unavailable sandbox is always an error. */
  readonly failIfUnavailable?: boolean | undefined;
  /** Default: true. */
  readonly autoAllowBashIfSandboxed?: boolean | undefined;
  /** Whether the model may ask to run a command outside. Default: true. */
  readonly allowUnsandboxedCommands?: boolean | undefined;
  /** Commands that always run outside, such as `docker` or `git push *`. */
  readonly excludedCommands?: readonly string[] | undefined;
  readonly filesystem?:
    | { readonly [Name in "allowWrite" | "denyWrite" | "denyRead" | "allowRead"]?: readonly string[] | undefined }
    | undefined;
  readonly network?:
    | {
        readonly allowedDomains?: readonly string[] | undefined;
        readonly deniedDomains?: readonly string[] | undefined;
        readonly allowAllUnixSockets?: boolean | undefined;
        /** macOS only: Linux cannot tell sockets apart by path. */
        readonly allowUnixSockets?: readonly string[] | undefined;
        /** macOS only: on Linux each command has a loopback of its own. */
        readonly allowLocalBinding?: boolean | undefined;
        /** A proxy of yours on the host's loopback, which then does the filtering. */
        readonly httpProxyPort?: number | undefined;
        readonly socksProxyPort?: number | undefined;
      }
    | undefined;
  readonly credentials?:
    | {
        readonly files?: readonly { readonly path: string; readonly mode?: string }[] | undefined;
        readonly envVars?: readonly { readonly name: string; readonly mode?: string }[] | undefined;
      }
    | undefined;
}

interface Kinds {
  flag: boolean;
  port: number;
  texts: readonly string[];
  files: readonly { readonly path: string }[];
  variables: readonly { readonly name: string }[];
}

const listWith = (key: string) => (value: unknown) =>
  Array.isArray(value) && value.every((item) => isRecord(item) && typeof item[key] === "string");

const KINDS: Record<keyof Kinds, readonly [expected: string, fits: (value: unknown) => boolean]> = {
  flag: ["true or false", (value) => typeof value === "boolean"],
  port: ["a port number", (value) => Number.isInteger(value) && (value as number) > 0 && (value as number) < 65_536],
  texts: ["a list of texts", (value) => Array.isArray(value) && value.every((item) => typeof item === "string")],
  files: ["a list of { path }", listWith("path")],
  variables: ["a list of { name }", listWith("name")],
};

/** One layer's value at a path such as "network.allowedDomains". Throws `invalid_config` if it is of another kind. */
export function settingIn<Kind extends keyof Kinds>(
  layer: ConfigLayer,
  path: string,
  kind: Kind,
): Kinds[Kind] | undefined {
  let value: unknown = layer.sandbox;
  let at = "sandbox";
  const misfit = (expected: string): AgentError =>
    new AgentError("invalid_config", `In ${layer.file ?? `the ${layer.source} settings`}, ${at} must be ${expected}.`);
  for (const key of path.split(".")) {
    if (value === undefined) return undefined;
    if (!isRecord(value)) throw misfit("an object");
    value = value[key];
    at += `.${key}`;
  }
  const [expected, fits] = KINDS[kind];
  if (value !== undefined && !fits(value)) throw misfit(expected);
  return value as Kinds[Kind] | undefined;
}

/** The value of the strongest layer that has one. */
export function strongest<Kind extends "flag" | "port">(
  layers: readonly ConfigLayer[],
  path: string,
  kind: Kind,
): Kinds[Kind] | undefined {
  return layers.map((layer) => settingIn(layer, path, kind)).find((value) => value !== undefined);
}

export function union(layers: readonly ConfigLayer[], path: string): string[] {
  return layers.flatMap((layer) => settingIn(layer, path, "texts") ?? []);
}
