import { isRecord, type Json, type JsonObject, MAX_JSON_DEPTH } from "@halyard/core";
import { printParseErrorCode, visit } from "jsonc-parser";
import { FileProblem, type Files } from "./files.js";
import type { Origin } from "./project.js";

/** Each repeat copies what came before it. */
const MAX_REPEATED_KEYS = 20;
const MAX_LOCATED_KEY_CHARS = 100;

type Position = FileProblem["position"];

export interface JsonFile {
  readonly values: JsonObject;
  /** As an interrupted save leaves it. */
  readonly isBlank: boolean;
  /** Where a key of this name first stands, or a value under it. */
  positionOf(key: string, value?: Json): Position;
}

interface Open {
  readonly key: string;
  readonly members: Json[] | Map<string, Json>;
}

/** Reads an object, allowing comments and trailing commas. `undefined` if there is no such file. */
export function readJson(files: Files, file: string, origin: Origin, maxBytes?: number): JsonFile | undefined {
  const text = files.text(file, origin, maxBytes);
  return text === undefined ? undefined : parseJson(text);
}

function parseJson(text: string): JsonFile {
  const positions = new Map<string, Position>();
  const top: Open & { members: Json[] } = { key: "", members: [] };
  const open: Open[] = [top];
  let key = "";
  let repeats = 0;
  const at = (line: number, column: number): Position => ({ line: line + 1, column: column + 1 });
  const mark = (name: string, position: Position): void => void positions.set(name, positions.get(name) ?? position);
  const add = (value: Json): void => {
    const { members } = open.at(-1) as Open;
    if (Array.isArray(members)) members.push(value);
    else members.set(key, combined(members.get(key), value));
  };
  const begin = (members: Open["members"], position: Position): void => {
    if (open.length > MAX_JSON_DEPTH) {
      throw new FileProblem(`it is nested more than ${MAX_JSON_DEPTH} levels deep`, position);
    }
    open.push({ key, members });
  };
  const end = (): void => {
    const { members, key: ownKey } = open.pop() as Open;
    key = ownKey;
    add(Array.isArray(members) ? members : Object.fromEntries(members));
  };

  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line, column) => begin(new Map(), at(line, column)),
      onArrayBegin: (_offset, _length, line, column) => begin([], at(line, column)),
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(name, _offset, _length, line, column) {
        key = name;
        const isRepeat = ((open.at(-1) as Open).members as Map<string, Json>).has(name);
        if (isRepeat && ++repeats > MAX_REPEATED_KEYS) {
          throw new FileProblem(`it repeats keys more than ${MAX_REPEATED_KEYS} times`, at(line, column));
        }
        mark(name, at(line, column));
      },
      onLiteralValue(value: Json, _offset, _length, line, column) {
        // A rule or a path that lost a letter would silently match nothing.
        if (typeof value === "string" && value.includes("\uFFFD")) {
          throw new FileProblem("it is not UTF-8 text. Save it as UTF-8", at(line, column));
        }
        if (key.length <= MAX_LOCATED_KEY_CHARS) mark(`${key}=${String(value)}`, at(line, column));
        add(value);
      },
      onError(code, _offset, _length, line, column) {
        const cause = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
        throw new FileProblem(`it is not valid JSON (${cause.toLowerCase()})`, at(line, column));
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  const [values = {}] = top.members;
  if (!isRecord(values)) throw new FileProblem("it must hold one JSON object", at(0, 0));
  return {
    values: values as JsonObject,
    isBlank: text.trim() === "",
    positionOf: (name, value) =>
      (typeof value !== "object" && positions.get(`${name}=${String(value)}`)) || (positions.get(name) ?? {}),
  };
}

/** Objects merge by key, arrays are joined, and else `stronger` wins. So a second "deny" key adds to the first. */
export function combined(weaker: Json | undefined, stronger: Json): Json {
  if (Array.isArray(weaker) && Array.isArray(stronger)) return [...new Set([...weaker, ...stronger])];
  if (!isRecord(weaker) || !isRecord(stronger)) return stronger;
  const members = new Map(Object.entries(weaker as JsonObject));
  for (const [key, value] of Object.entries(stronger as JsonObject)) {
    if (value !== undefined) members.set(key, combined(members.get(key), value));
  }
  return Object.fromEntries(members);
}

export function objectIn(value: Json | undefined): JsonObject | undefined {
  return isRecord(value) ? (value as JsonObject) : undefined;
}

/** The text in a value that is text or a list of it. */
export function textsIn(value: Json | undefined): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}
