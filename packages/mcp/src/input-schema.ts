import { copyJson, isRecord, type JsonSchema } from "@halyard/core";
import { distinctNames } from "./names.js";

type Node = Record<string, unknown>;

export interface AdaptedSchema {
  readonly schema: JsonSchema;
  /** The server's names for the properties that had to be renamed. */
  readonly originalKeys: ReadonlyMap<string, string>;
  /** Checking an input against it could take any time at all, which a server must not be able to cost its host. */
  readonly isCostlyToCheck: boolean;
}

const MAX_SCHEMA_CHARS = 200_000;
const MAX_SCHEMA_DEPTH = 30;
const MAX_ROOT_PARTS = 200;
const MAX_KEY_LENGTH = 64;
const TYPES = new Set<unknown>(["object", "array", "string", "number", "integer", "boolean", "null"]);
const COMBINERS = ["allOf", "anyOf", "oneOf"];

/** Regular expressions backtrack, references multiply, and uniqueness compares every pair. */
const COSTLY_KEYWORD = /"(?:pattern|format|\$ref|\$recursiveRef)":"|"patternProperties":|"uniqueItems":true/;

const HOLDS_ONE =
  /^(items|contains|not|if|then|else|propertyNames|(additional|unevaluated)(Properties|Items)|contentSchema)$/;
const HOLDS_LIST = /^(allOf|anyOf|oneOf|prefixItems)$/;
const HOLDS_NAMED = /^(properties|patternProperties|dependentSchemas|\$defs|definitions)$/;
const HOLDS_NUMBER = /^((min|max)(imum|Length|Items|Properties|Contains)|exclusiveM(in|ax)imum|multipleOf)$/;
const HOLDS_TEXT = /^(title|description|format)$/;
const HOLDS_FLAG = /^(uniqueItems|deprecated|readOnly|writeOnly)$/;

/**
 * A schema that the Messages API takes, since one that it refuses fails every request. What cannot be kept is
 * left out, so the result accepts more than the original, and the server has the last word. Throws if there is
 * nothing to make of it.
 */
export function adaptSchema(original: unknown): AdaptedSchema {
  const root = copyJson(original ?? {});
  if (!isRecord(root)) throw new Error("it is not an object");
  if (JSON.stringify(root).length > MAX_SCHEMA_CHARS) throw new Error(`it is over ${MAX_SCHEMA_CHARS} characters long`);
  const flat = flattened(root, root, { parts: 0 });
  if (flat.type !== undefined && ![flat.type].flat().includes("object")) throw new Error("it describes no object");

  const properties = Object.entries(isRecord(flat.properties) ? flat.properties : {});
  const safe = (key: string): string => key.replace(/[^\w.-]/g, "_");
  const keys = properties.map(([key]) => key);
  const rename = distinctNames(keys, safe, { maxLength: MAX_KEY_LENGTH, isUnchanged: (key) => safe(key) === key });
  const schema: Node = {
    ...flat,
    type: "object",
    properties: Object.fromEntries(properties.map(([key, value]) => [rename(key), value])),
    required: requiredOf(flat).map((key) => (keys.includes(key) ? rename(key) : key)),
  };
  const originalKeys = new Map(keys.filter((key) => rename(key) !== key).map((key) => [rename(key), key]));
  const kept = wellFormed(schema, schema, 0) as Node;
  return { schema: kept, originalKeys, isCostlyToCheck: COSTLY_KEYWORD.test(JSON.stringify(kept)) };
}

/** Merges what a `$ref` or a combiner at the top describes into one object. */
function flattened(node: Node, root: Node, seen: { parts: number }): Node {
  if (++seen.parts > MAX_ROOT_PARTS) throw new Error("its top level refers to itself, or has too many parts");
  if (!["$ref", ...COMBINERS].some((keyword) => keyword in node)) return node;
  const { $ref, allOf, anyOf, oneOf, ...own } = node;
  const partsOf = (...lists: unknown[]): Node[] =>
    lists
      .flat()
      .filter(isRecord)
      .map((part) => flattened(part, root, seen));
  const always = [own, ...partsOf(allOf, resolve($ref, root))];
  const choices = partsOf(anyOf, oneOf);

  const variants = new Map<string, Map<string, unknown>>();
  for (const { properties } of [...always, ...choices]) {
    for (const [key, value] of Object.entries(isRecord(properties) ? properties : {})) {
      variants.set(key, (variants.get(key) ?? new Map<string, unknown>()).set(JSON.stringify(value), value));
    }
  }
  const merged = [...variants].map(([key, all]) => [
    key,
    all.size > 1 ? { anyOf: [...all.values()] } : [...all.values()][0],
  ]);
  const needs = choices.map(requiredOf);
  const inEveryChoice = (needs[0] ?? []).filter((key) => needs.every((need) => need.includes(key)));
  const hint = needs.length > 1 && needs.every((need) => need.length > inEveryChoice.length);
  const forms = hint && `Give one of these sets of fields: ${needs.map((need) => `(${need.join(", ")})`).join(", ")}.`;
  return {
    ...own,
    description: [own.description, forms].filter((text) => typeof text === "string").join(" ") || undefined,
    properties: Object.fromEntries(merged),
    required: [...always.flatMap(requiredOf), ...inEveryChoice],
  };
}

function requiredOf({ required }: Node): string[] {
  return Array.isArray(required) ? [...new Set(required.filter((key) => typeof key === "string"))] : [];
}

function resolve(reference: unknown, root: Node): unknown {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  const steps = reference.split("/").slice(1);
  return steps.reduce<unknown>((at, step) => {
    const key = decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~");
    return typeof at === "object" && at !== null && Object.hasOwn(at, key) ? (at as Node)[key] : undefined;
  }, root);
}

function wellFormed(node: unknown, root: Node, depth: number): Node | boolean {
  if (typeof node === "boolean") return node;
  if (!isRecord(node)) return {};
  if (depth > MAX_SCHEMA_DEPTH) throw new Error(`it is nested more than ${MAX_SCHEMA_DEPTH} levels deep`);
  const inner = (child: unknown): unknown => wellFormed(child, root, depth + 1);
  const kept = Object.entries(node).map(([keyword, value]) => [keyword, keptValue(keyword, value, node, root, inner)]);
  return Object.fromEntries(kept.filter(([, value]) => value !== undefined));
}

/** The value of a keyword as draft 2020-12 has it, or `undefined` to leave the keyword out. */
function keptValue(
  keyword: string,
  value: unknown,
  node: Node,
  root: Node,
  inner: (child: unknown) => unknown,
): unknown {
  const when = (isValid: boolean): unknown => (isValid ? value : undefined);
  if (HOLDS_ONE.test(keyword)) return isRecord(value) || typeof value === "boolean" ? inner(value) : undefined;
  if (HOLDS_LIST.test(keyword)) return Array.isArray(value) && value.length > 0 ? value.map(inner) : undefined;
  if (HOLDS_NUMBER.test(keyword)) return when(typeof value === "number");
  if (HOLDS_TEXT.test(keyword)) return when(typeof value === "string");
  if (HOLDS_FLAG.test(keyword)) return when(typeof value === "boolean");
  if (HOLDS_NAMED.test(keyword)) {
    if (!isRecord(value)) return undefined;
    return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, inner(child)]));
  }
  switch (keyword) {
    case "type":
      return when([value].flat().every((type) => TYPES.has(type)));
    case "required":
      return requiredOf(node).length > 0 ? requiredOf(node) : undefined;
    case "enum":
    case "examples":
      return when(Array.isArray(value));
    case "pattern":
      return when(isPattern(value));
    case "$ref":
      return when(isRecord(resolve(value, root)));
    case "$schema":
    case "$id":
    case "id":
      return undefined;
    default:
      return value;
  }
}

function isPattern(value: unknown): boolean {
  try {
    return typeof value === "string" && new RegExp(value, "u").unicode;
  } catch {
    return false;
  }
}
