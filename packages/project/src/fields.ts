import type { Json, JsonObject } from "@halyard/core";
import { readFrontmatter } from "./frontmatter.js";
import { objectIn } from "./json-file.js";

/** If one of these is lost, the file would do more than its author allowed. */
const RESTRICTIONS = new Set([
  "tools",
  "allowedtools",
  "disallowedtools",
  "disablemodelinvocation",
  "userinvocable",
  "permissionmode",
  "maxturns",
  "hooks",
  "isolation",
]);

const plainKey = (key: string): string => (/[^a-z]/.test(key) ? key.toLowerCase().replace(/[-_ ]/g, "") : key);

/** The fields of a Markdown file, however their keys are spelled: `allowed-tools`, `allowed_tools`, `allowedTools`. */
export class Fields {
  readonly body: string;
  readonly #values = new Map<string, Json | undefined>();
  readonly #report: (message: string) => void;

  /** Throws if a restriction cannot be read, as do the methods. Other faults go to `report`. */
  constructor(text: string, report: (message: string) => void) {
    const { fields, body, unreadable, problem } = readFrontmatter(text);
    if (problem) throw new Error(problem);
    this.body = body.trim();
    this.#report = report;
    for (const key of unreadable) this.#reject(key, "is not valid YAML, or is given twice");
    for (const [key, value] of Object.entries(fields)) {
      if (this.#values.has(plainKey(key))) this.#reject(key, "is given twice");
      this.#values.set(plainKey(key), value);
    }
    for (const value of Object.values(fields)) {
      for (const [, key = ""] of typeof value === "string" && value.includes("\n")
        ? value.matchAll(/\n[ \t]*([a-z][\w -]{0,30})[:=]/g)
        : []) {
        const isSwallowed = RESTRICTIONS.has(plainKey(key)) && !this.#values.has(plainKey(key));
        if (isSwallowed) this.#reject(key, "is indented or misspelled, which makes it part of the field above");
      }
    }
  }

  value(key: string): Json | undefined {
    return this.#values.get(plainKey(key)) ?? undefined;
  }

  text(key: string): string | undefined {
    const value = this.value(key);
    if (value === undefined) return undefined;
    return typeof value === "object" ? this.#reject(key, "must be text") : String(value).trim() || undefined;
  }

  choice<const Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined {
    const text = this.text(key)?.toLowerCase();
    if (text === undefined) return undefined;
    const choice = choices.find((one) => one.toLowerCase() === text);
    return choice ?? this.#reject(key, `must be one of ${choices.join(", ")}`);
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (/^(true|yes|on|1)$/i.test(text)) return true;
    return /^(false|no|off|0)$/i.test(text) ? false : this.#reject(key, "must be true or false");
  }

  count(key: string): number | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    return /^[1-9]\d*$/.test(text) ? Number(text) : this.#reject(key, "must be a whole number above zero");
  }

  object(key: string): JsonObject | undefined {
    const value = this.value(key);
    return value === undefined ? undefined : (objectIn(value) ?? this.#reject(key, "must be a map"));
  }

  /** A YAML list, or text that is split at `separator` outside parentheses and braces. */
  list(key: string, separator = /[\s,]/): string[] | undefined {
    const value = this.value(key);
    if (value === undefined) return undefined;
    const items = [value].flat().filter((item) => item !== null);
    if (items.some((item) => typeof item === "object")) return this.#reject(key, "must be a list of text");
    // YAML cuts `[Bash(a, b)]` at the comma, so the items are put together again first.
    const text = Array.isArray(value) ? items.join(",") : String(value).replace(/^\[(.*)\]$/s, "$1");
    return split(text, separator) ?? this.#reject(key, "has a bracket that is never closed");
  }

  #reject(key: string, problem: string): undefined {
    if (RESTRICTIONS.has(plainKey(key))) throw new Error(`\`${key}\` ${problem}, so the file is not loaded`);
    this.#report(`\`${key}\` ${problem}, and is ignored`);
    return undefined;
  }
}

function split(text: string, separator: RegExp): string[] | undefined {
  const items: string[] = [];
  let start = 0;
  let depth = 0;
  for (const { 0: mark, index } of text.matchAll(/[(){},\s]/g)) {
    if ("({".includes(mark)) depth++;
    if (")}".includes(mark)) depth = Math.max(0, depth - 1);
    if (depth > 0 || !separator.test(mark)) continue;
    items.push(text.slice(start, index));
    start = index + 1;
  }
  if (depth > 0) return undefined;
  items.push(text.slice(start));
  return items.map((item) => item.trim().replace(/^["'“‘]|["'”’]$/g, "")).filter((item) => item !== "" && item !== "-");
}
