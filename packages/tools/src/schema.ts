import { type Awaitable, copyJson, isRecord, type JsonSchema } from "@halyard/core";
import type { Schema } from "./schema-types.js";

export type Parsed = { readonly value: unknown; readonly problems?: undefined } | { readonly problems: string };

export interface CompiledSchema {
  readonly jsonSchema: JsonSchema;
  parse(value: unknown): Awaitable<Parsed>;
}

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Validation = { readonly value?: unknown; readonly issues?: readonly Issue[] | undefined };

/** The members that the supported libraries are known by. */
interface LibrarySchema {
  readonly "~standard"?: {
    readonly vendor?: string;
    readonly validate?: (value: unknown) => Awaitable<Validation>;
    readonly jsonSchema?: { input(options: { target: string }): JsonSchema };
  };
  readonly _zod?: unknown;
  readonly _def?: unknown;
  readonly safeParseAsync?: (value: unknown) => Promise<{ data?: unknown; error?: { issues: readonly Issue[] } }>;
}

const MAX_PROBLEMS_SHOWN = 10;

/** Why `schema` cannot be used, as far as that can be told without loading a library. */
export function schemaProblem(schema: unknown): string | undefined {
  if (!isRecord(schema) && typeof schema !== "function") return "must be a Zod schema or a JSON Schema object";
  const { "~standard": standard, _zod, _def } = schema as LibrarySchema;
  if (_zod || _def || standard?.jsonSchema) return undefined;
  if (standard) return `is a ${standard.vendor} schema without JSON Schema: wrap it as a Standard JSON Schema`;
  const isShape = Object.values(schema).some((member) => isRecord(member) && "~standard" in member);
  return isShape ? "is a bare shape: wrap it, as in z.object({ … })" : undefined;
}

/** Loads only the library that this kind of schema needs. */
export async function compileSchema(schema: Schema): Promise<CompiledSchema> {
  const library = schema as LibrarySchema;
  const described = await describe(library);
  const { $schema: _dialect, ...jsonSchema } = copyJson(described);
  return { jsonSchema, parse: libraryParser(library) ?? jsonSchemaParser(described) };
}

async function describe(schema: LibrarySchema): Promise<JsonSchema> {
  const standard = schema["~standard"]?.jsonSchema;
  if (standard) return standard.input({ target: "draft-2020-12" });
  if (schema._zod) {
    const { toJSONSchema } = await import("zod/v4/core");
    return toJSONSchema(schema as Parameters<typeof toJSONSchema>[0] & never, { io: "input" });
  }
  if (!schema._def) return schema as JsonSchema;
  const { zodToJsonSchema } = await import("zod-to-json-schema");
  return zodToJsonSchema(schema as never, { $refStrategy: "root", pipeStrategy: "input" });
}

function libraryParser(schema: LibrarySchema): CompiledSchema["parse"] | undefined {
  const standard = schema["~standard"];
  // Zod's standard `validate` runs an async refinement twice, and leaves the first run's rejection unhandled.
  if (schema.safeParseAsync) {
    return async (value) => {
      const parsed = await schema.safeParseAsync?.(value);
      return parsed?.error ? problemsOf(parsed.error.issues) : { value: parsed?.data };
    };
  }
  if (!standard?.validate) return undefined;
  return async (value) => {
    const validation = await standard.validate?.(value);
    return validation?.issues ? problemsOf(validation.issues) : { value: validation?.value };
  };
}

function jsonSchemaParser(schema: JsonSchema): CompiledSchema["parse"] {
  let check: ((value: unknown) => Parsed) | undefined;
  const load = async (): Promise<(value: unknown) => Parsed> => {
    const { Validator } = await import("@cfworker/json-schema");
    // It annotates the schema that it is given.
    const validator = new Validator(copyJson(schema), { shortCircuit: false });
    return (value) => {
      const { valid, errors: all } = validator.validate(value);
      if (valid) return { value };
      // Each error is also reported by every keyword above it; only the innermost says what is wrong.
      const errors = all.slice(0, MAX_PROBLEMS_SHOWN * 10);
      const specific = errors.filter(
        ({ keyword, keywordLocation }) =>
          keyword !== "false" && !errors.some((other) => isCauseOf(other, keywordLocation)),
      );
      const shown = specific.length > 0 ? specific : errors;
      return problemsOf(shown.map((error) => ({ message: error.error, path: pathOf(error.instanceLocation) })));
    };
  };
  return (value) =>
    check?.(value) ??
    load().then((loaded) => {
      check = loaded;
      return loaded(value);
    });
}

function isCauseOf(error: { readonly keyword: string; readonly keywordLocation: string }, location: string): boolean {
  return error.keyword !== "false" && error.keywordLocation.startsWith(`${location}/`);
}

function pathOf(pointer: string): string[] {
  return pointer.split("/").slice(1).map(decodeURIComponent);
}

function problemsOf(issues: readonly Issue[]): Parsed {
  const lines = issues.slice(0, MAX_PROBLEMS_SHOWN).map(({ path = [], message }) => {
    const place = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
    return place === "" ? `- ${message}` : `- ${place}: ${message}`;
  });
  if (issues.length > lines.length) lines.push(`- and ${issues.length - lines.length} more`);
  return { problems: lines.join("\n") };
}
