import { isRecord } from "@halyard/core";

/** `expected` completes "must be". */
export interface Field {
  readonly expected: string;
  readonly fits: (value: unknown) => boolean;
  readonly isRequired?: boolean;
}

export type Fields = Readonly<Record<string, Field>>;

export const text: Field = { expected: "text", fits: (value) => typeof value === "string" };
export const flag: Field = { expected: "true or false", fits: (value) => typeof value === "boolean" };
export const object: Field = { expected: "an object", fits: isRecord };
export const list: Field = { expected: "a list", fits: Array.isArray };
export const texts: Field = {
  expected: "a list of texts",
  fits: (value) => Array.isArray(value) && value.every(text.fits),
};

export function oneOf(...choices: readonly string[]): Field {
  const expected = choices.map((choice) => `"${choice}"`).join(" or ");
  return { expected, fits: (value) => choices.includes(value as string) };
}

export function required(field: Field): Field {
  return { ...field, isRequired: true };
}

/** The members that are set, since scripts write `null` for none. Throws, naming the one that does not fit. */
export function checked<Shape>(value: unknown, fields: Fields, path: string): Shape {
  if (!isRecord(value)) throw new TypeError(`${path} must be an object`);
  for (const [name, { expected, fits, isRequired }] of Object.entries(fields)) {
    const member = value[name] ?? undefined;
    if (member === undefined ? isRequired : !fits(member)) throw new TypeError(`${path}.${name} must be ${expected}`);
  }
  return Object.fromEntries(Object.entries(value).filter(([, member]) => member !== null)) as Shape;
}
