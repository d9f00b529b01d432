import { isRecord, type JsonSchema } from "@halyard/core";

const KEPT_KEYWORDS = new Set(["type", "description", "title", "enum", "const", "required"]);
// The API refuses these, and leaving them out only loosens the schema. The answer is validated in full anyway.
const DROPPED_KEYWORDS = new Set([
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"],
  ...["pattern", "format", "minItems", "maxItems", "uniqueItems", "default", "examples"],
]);
const MAX_OPTIONAL_PROPERTIES = 24;
const MAX_UNIONS = 16;

/** The schema within what the API can enforce, or `undefined` if narrowing it could rule out a right answer. */
export function strictSchema(schema: JsonSchema): JsonSchema | undefined {
  let isExpressible = schema.type === "object";
  let optionalProperties = 0;
  let unions = 0;

  function narrow(node: unknown): JsonSchema {
    if (!isRecord(node) || !(node.type || node.anyOf || node.enum || "const" in node)) {
      isExpressible = false;
      return {};
    }
    const { properties, additionalProperties = false, items, anyOf, ...rest } = node;
    const strict = Object.fromEntries(Object.entries(rest).filter(([keyword]) => KEPT_KEYWORDS.has(keyword)));
    if (Object.keys(rest).some((keyword) => !KEPT_KEYWORDS.has(keyword) && !DROPPED_KEYWORDS.has(keyword))) {
      isExpressible = false;
    }
    if (Array.isArray(anyOf) || Array.isArray(node.type)) unions++;
    if (Array.isArray(anyOf)) strict.anyOf = anyOf.map(narrow);
    const types = [node.type].flat();
    if (types.includes("array")) strict.items = narrow(items);
    if (!types.includes("object")) return strict;

    if (!isRecord(properties) || additionalProperties !== false) isExpressible = false;
    const named = Object.entries(properties ?? {});
    optionalProperties += named.length - (Array.isArray(node.required) ? node.required.length : 0);
    strict.properties = Object.fromEntries(named.map(([name, property]) => [name, narrow(property)]));
    return { ...strict, additionalProperties: false };
  }

  const strict = narrow(schema);
  return isExpressible && optionalProperties <= MAX_OPTIONAL_PROPERTIES && unions <= MAX_UNIONS ? strict : undefined;
}
