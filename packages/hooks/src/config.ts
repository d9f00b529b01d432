import { AgentError, type ConfigLayer, messageOf } from "@halyard/core";
import { isKnownEvent } from "./events.js";
import { checked, type Field, type Fields, flag, list, object, oneOf, required, text, texts } from "./fields.js";
import { compileMatcher } from "./matcher.js";
import type { HookGroup, HookHandler } from "./types.js";

/** One handler, checked and ready to run. */
export interface Hook {
  readonly handler: HookHandler;
  readonly layer: ConfigLayer;
  readonly matcher: string;
  readonly matches: (name: string) => boolean;
  /** The same for hooks that would do the same. */
  readonly identity: unknown;
  /** Where it was configured, which is the same in every process. */
  readonly place: string;
}

export interface LayerHooks {
  readonly byEvent: ReadonlyMap<string, readonly Hook[]>;
  readonly unknownEvents: readonly string[];
}

const seconds: Field = { expected: "seconds, above zero", fits: (value) => typeof value === "number" && value > 0 };
const MODEL_FIELDS: Fields = { prompt: required(text), model: text };

const FIELDS_BY_TYPE: Readonly<Record<HookHandler["type"], Fields>> = {
  callback: { callback: required({ expected: "a function", fits: (value) => typeof value === "function" }) },
  command: { command: required(text), args: texts, shell: oneOf("bash", "powershell") },
  http: { url: required(text), headers: object, allowedEnvVars: texts },
  prompt: MODEL_FIELDS,
  agent: MODEL_FIELDS,
  mcp_tool: { server: required(text), tool: required(text), input: object },
};

const COMMON_FIELDS: Fields = {
  type: required(oneOf(...Object.keys(FIELDS_BY_TYPE))),
  timeout: seconds,
  async: flag,
  asyncRewake: flag,
  onFailure: oneOf("block", "warn"),
  if: text,
  once: flag,
};

const GROUP_FIELDS: Fields = { matcher: text, timeout: seconds, hooks: required(list) };

/** Whether the host's own code wrote the layer, as against a file. */
export function isFromCode({ source }: ConfigLayer): boolean {
  return source === "option" || source === "session";
}

export function nameOf(layer: ConfigLayer): string {
  return layer.file ?? `the ${layer.source} hooks`;
}

/** Throws `invalid_config` for a hook that cannot be read, since it may be a guard. */
export function compileLayer(layer: ConfigLayer): LayerHooks {
  try {
    const events = Object.entries(checked<object>(layer.hooks, {}, "hooks")).filter(([, groups]) => groups);
    const unknownEvents = events.map(([event]) => event).filter((event) => !isKnownEvent(event));
    if (unknownEvents[0] && isFromCode(layer)) throw new TypeError(`there is no event ${unknownEvents[0]}`);
    const known = events.filter(([event]) => isKnownEvent(event));
    const byEvent = new Map(known.map(([event, groups]) => [event, compileGroups(groups, `hooks.${event}`, layer)]));
    return { byEvent, unknownEvents };
  } catch (error) {
    throw new AgentError("invalid_config", `In ${nameOf(layer)}, ${messageOf(error)}.`);
  }
}

function compileGroups(groups: unknown, eventPath: string, layer: ConfigLayer): Hook[] {
  if (!Array.isArray(groups)) throw new TypeError(`${eventPath} must be a list`);
  return groups.flatMap((group, groupIndex) => {
    const groupPath = `${eventPath}[${groupIndex}]`;
    const { matcher = "", timeout, hooks } = checked<HookGroup>(group, GROUP_FIELDS, groupPath);
    const matches = compileMatcher(matcher);
    return hooks.map((given, index): Hook => {
      const path = `${groupPath}.hooks[${index}]`;
      const spelledOut = typeof given === "function" ? { type: "callback", callback: given } : given;
      const { type } = checked<HookHandler>(spelledOut, COMMON_FIELDS, path);
      const own = checked<HookHandler>(spelledOut, FIELDS_BY_TYPE[type], path);
      const handler = { ...own, timeout: own.timeout ?? timeout };
      const identity = handler.type === "callback" ? given : identityOf(handler, layer);
      const place = `${layer.file ?? layer.source} ${path} ${labelOf(handler)}`;
      return { handler, layer, matcher, matches, identity, place };
    });
  });
}

/** One command line does different things in two plugins. */
function identityOf(
  { timeout: _timeout, statusMessage: _status, ...handler }: HookHandler,
  layer: ConfigLayer,
): string {
  return JSON.stringify([Object.entries(handler).sort(([a], [b]) => (a < b ? -1 : 1)), layer.variables ?? {}]);
}

const MAX_LABEL_CHARS = 80;

/** For messages, which the model may read: so of an address only its origin, as the rest may hold a secret. */
export function labelOf(handler: HookHandler): string {
  switch (handler.type) {
    case "callback":
      return `callback ${handler.callback.name}`.trim();
    case "command":
      return `\`${handler.command.slice(0, MAX_LABEL_CHARS)}\``;
    case "http":
      return URL.canParse(handler.url) ? new URL(handler.url).origin : "http";
    case "mcp_tool":
      return `${handler.server}/${handler.tool}`;
    case "prompt":
    case "agent":
      return `of type ${handler.type}`;
  }
}
