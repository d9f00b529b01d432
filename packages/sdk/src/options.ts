import { type Env, type Extension, messageOf, type QueryDeps, type Store } from "@halyard/core";
import type { SessionOptions } from "@halyard/session";
import type { AnyTool } from "@halyard/tools";
import { FEATURES, type FeatureOptions } from "./features/index.js";
import { sessionPermissions } from "./features/permissions.js";
import {
  type Check,
  type Checks,
  callback,
  count,
  invalidOption,
  is,
  listOf,
  name,
  recordOf,
  shape,
  text,
  withMethods,
} from "./option-checks.js";

interface BaseOptions {
  readonly tools?: readonly AnyTool[] | undefined;
  /** The directory of new sessions. Default: the process's. */
  readonly cwd?: string | undefined;
  /** For child processes, laid over the process's own. */
  readonly env?: Env | undefined;
  /** The most replies that one run may take. Default: no limit. */
  readonly maxTurns?: number | undefined;
  /** Where sessions are kept. Default: in memory. */
  readonly store?: Store | undefined;
  readonly extensions?: readonly Extension[] | undefined;
  /** Replaces effects of the loop, such as `callModel` in a test. */
  readonly deps?: Partial<Omit<QueryDeps, "extensions">> | undefined;
}

export type AgentOptions = BaseOptions & FeatureOptions;

const isExtension = (value: unknown): boolean => Array.isArray((value as Partial<Extension> | undefined)?.handlers);

const baseChecks: Checks<BaseOptions> = {
  tools: listOf(is("a tool (spread a list of them with ...)", (tool) => !Array.isArray(tool))),
  cwd: name,
  env: recordOf(text),
  maxTurns: count,
  store: withMethods("a store, such as fileStore(directory)", "acquire", "read", "post"),
  extensions: listOf(is("an extension, with `name` and `handlers`", isExtension)),
  deps: shape({
    callModel: callback,
    modelFacts: callback,
    resolveModel: callback,
    describeTools: callback,
    openTools: callback,
    prepare: callback,
    recover: callback,
    beforeStop: callback,
    clock: withMethods("a clock", "now", "sleep", "setTimer"),
    newId: callback,
    random: callback,
  } satisfies Checks<NonNullable<BaseOptions["deps"]>>),
};

const json: Check = (value, path) => {
  try {
    JSON.stringify(value, (key, member: unknown) => {
      const isPlain = typeof member !== "object" || member === null || Array.isArray(member) || isPlainObject(member);
      if (isPlain && typeof member !== "function") return member;
      throw new TypeError(`"${key}" holds a function or an instance of a class`);
    });
  } catch (error) {
    throw invalidOption(path, `must be JSON, since it is logged: ${messageOf(error)}`);
  }
};

function isPlainObject(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

const sessionChecks: Checks<SessionOptions> = {
  id: name,
  tenant: text,
  context: json,
  cwd: name,
  env: recordOf(text),
  permissions: sessionPermissions,
};

export function checkAgentOptions(options: AgentOptions): void {
  shape(Object.assign({}, baseChecks, ...FEATURES.map(({ checks }) => checks)))(options, "");
  for (const feature of FEATURES) feature.checkTogether?.(options);
}

export function checkSessionOptions(options: SessionOptions): void {
  shape(sessionChecks)(options, "");
}
