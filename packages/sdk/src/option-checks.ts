import { AgentError, EFFORT_LEVELS, isRecord } from "@halyard/core";

/** Throws `invalid_option` unless `value` is right for the option at `path`. */
export type Check = (value: unknown, path: string) => void;

/** One check for each option, so that none can be added without one. */
export type Checks<Options> = { readonly [Name in keyof Options]-?: Check };

export function invalidOption(path: string, problem: string): AgentError {
  return new AgentError("invalid_option", `Option \`${path}\` ${problem}.`);
}

/** `expected` completes "must be". */
export function is(expected: string, test: (value: unknown) => boolean): Check {
  return (value, path) => {
    if (!test(value)) throw invalidOption(path, `must be ${expected}, not ${shown(value)}`);
  };
}

export const text = is("text", (value) => typeof value === "string");
export const name = is("text that is not empty", (value) => typeof value === "string" && value.trim() !== "");
export const boolean = is("true or false", (value) => typeof value === "boolean");
export const callback = is("a function", (value) => typeof value === "function");
export const anyObject = is("an object", isRecord);
export const positiveNumber = is("a number above zero", (value) => typeof value === "number" && value > 0);
export const amount = is("a number, zero or more", (value) => typeof value === "number" && value >= 0);
export const count = is("a whole number above zero", (value) => Number.isInteger(value) && (value as number) > 0);

export function oneOf(...choices: readonly unknown[]): Check {
  return is(`one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`, (value) => choices.includes(value));
}

export const effort = oneOf(...EFFORT_LEVELS);

/** `check`, for the values that are not exempt. */
export function unless(isExempt: (value: unknown) => boolean, check: Check): Check {
  return (value, path) => (isExempt(value) ? undefined : check(value, path));
}

export function orFunction(check: Check): Check {
  return unless((value) => typeof value === "function", check);
}

export function orBoolean(check: Check): Check {
  return unless((value) => typeof value === "boolean", check);
}

/** An object with no function at any depth. `problem` says why it may have none. */
export function withoutFunctions(problem: string): Check {
  return (value, path) => {
    anyObject(value, path);
    JSON.stringify(value, (_key, member: unknown) => {
      if (typeof member === "function") throw invalidOption(path, problem);
      return member;
    });
  };
}

export function withMethods(expected: string, ...methods: readonly string[]): Check {
  return is(expected, (value) => isRecord(value) && methods.every((method) => typeof value[method] === "function"));
}

export function listOf(item: Check): Check {
  return (value, path) => {
    is("an array", Array.isArray)(value, path);
    for (const [index, member] of (value as unknown[]).entries()) item(member, `${path}[${index}]`);
  };
}

export function recordOf(member: Check): Check {
  return (value, path) => {
    anyObject(value, path);
    for (const [key, item] of Object.entries(value as object)) if (item !== undefined) member(item, `${path}.${key}`);
  };
}

/** An object with only these members, each optional unless it is `required`. */
export function shape(checks: Readonly<Record<string, Check>>, required: readonly string[] = []): Check {
  return (value, path) => {
    anyObject(value, path || "options");
    const given = value as Record<string, unknown>;
    const pathTo = (key: string): string => (path ? `${path}.${key}` : key);
    for (const key of new Set([...required, ...Object.keys(given)])) {
      const check = Object.hasOwn(checks, key) ? checks[key] : undefined;
      if (!check) throw invalidOption(pathTo(key), `does not exist. ${suggestion(key, Object.keys(checks))}`);
      if (given[key] !== undefined || required.includes(key)) check(given[key], pathTo(key));
    }
  };
}

function suggestion(key: string, known: readonly string[]): string {
  const pairs = (word: string): string[] =>
    Array.from({ length: word.length - 1 }, (_, at) => word.slice(at, at + 2).toLowerCase());
  const likeness = (candidate: string): number => {
    const own = new Set(pairs(candidate));
    return (2 * pairs(key).filter((pair) => own.has(pair)).length) / (own.size + pairs(key).length);
  };
  const best = known.reduce((a, b) => (likeness(b) > likeness(a) ? b : a));
  return likeness(best) >= 0.5 ? `Use \`${best}\` if you meant that` : `The options are: ${known.join(", ")}`;
}

/** Long text is not echoed, since it may be a key in the wrong place. */
function shown(value: unknown): string {
  if (typeof value === "string") return value.length <= 24 ? JSON.stringify(value) : "that text";
  if (typeof value === "function") return "a function";
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "an array" : "an object";
  return String(value);
}
