import type { JsonSchema } from "@halyard/core";

interface StandardSchema<Output> {
  readonly "~standard": { readonly types?: { readonly output: Output } | undefined };
}

/** Zod before 3.24. */
interface LegacyZodSchema<Output> {
  readonly _output: Output;
}

/** Zod 3 or 4, any Standard JSON Schema, or plain JSON Schema. */
export type Schema = StandardSchema<unknown> | LegacyZodSchema<unknown> | JsonSchema;

/** The type of a value that has passed `S`. */
export type Infer<S> =
  S extends StandardSchema<infer Output>
    ? Output
    : S extends LegacyZodSchema<infer Output>
      ? Output
      : FromJsonSchema<S>;

interface Primitives {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

// Covers what tool inputs commonly use. Anything else is `unknown`, and is still validated.
type FromJsonSchema<S> = S extends { readonly const: infer Value }
  ? Value
  : S extends { readonly enum: readonly (infer Value)[] }
    ? Value
    : S extends { readonly anyOf: readonly (infer Member)[] }
      ? FromJsonSchema<Member>
      : S extends { readonly type: infer Type }
        ? FromType<Type extends readonly (infer One)[] ? One : Type, S>
        : unknown;

type FromType<Type, S> = Type extends keyof Primitives
  ? Primitives[Type]
  : Type extends "array"
    ? (S extends { readonly items: infer Item } ? FromJsonSchema<Item> : unknown)[]
    : S extends { readonly properties: infer Properties }
      ? FromProperties<Properties, S extends { readonly required: readonly (infer Key)[] } ? Key : never>
      : Record<string, unknown>;

type FromProperties<Properties, Required> = {
  [Key in keyof Properties as Key extends Required ? Key : never]: FromJsonSchema<Properties[Key]>;
} & {
  [Key in keyof Properties as Key extends Required ? never : Key]?: FromJsonSchema<Properties[Key]>;
};
