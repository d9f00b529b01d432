export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json | undefined };
export type JsonSchema = { readonly [keyword: string]: unknown };

export const MAX_JSON_DEPTH = 100;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * A deep copy with lone surrogates replaced, which the API would refuse. Strings are shared, so the
 * cost follows the number of values. Throws a `RangeError` past `MAX_JSON_DEPTH`.
 */
export function copyJson<T>(value: T): T {
  return copyAtDepth(value, 0) as T;
}

function copyAtDepth(value: unknown, depth: number): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value;
  if (depth >= MAX_JSON_DEPTH) throw new RangeError(`it is nested more than ${MAX_JSON_DEPTH} levels deep`);
  if (Array.isArray(value)) return value.map((item) => copyAtDepth(item, depth + 1));
  // Spreading keeps a "__proto__" key as data, so that the assignment below cannot set a prototype.
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) {
    const given = copy[key];
    const item = copyAtDepth(given, depth + 1);
    if (key.isWellFormed()) {
      if (item !== given) copy[key] = item;
    } else {
      delete copy[key];
      copy[key.toWellFormed()] = item;
    }
  }
  return copy;
}
