import { readFileSync } from "node:fs";
import { createAgent } from "halyard";
import { expect, test } from "vitest";

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const core = (...names) => names.map((name) => read(`packages/core/src/${name}.ts`)).join("\n");

function optionNames() {
  try {
    createAgent({ "?": true });
  } catch (error) {
    return /The options are: (.*)\./.exec(error.message)[1].split(", ");
  }
}

test.each([
  ["option", optionNames],
  ["agent method", () => Object.keys(createAgent()).filter((name) => name !== "sessions")],
  ["session method", () => Object.getOwnPropertyNames(Object.getPrototypeOf(createAgent().session())).slice(1)],
  ["event", () => matches(core("entries", "events", "sent-tools"), /readonly type: "(\w+)"/g)],
  ["error code", () => matches(core("errors", "failure"), /^ {2}\| "(\w+)"/gm)],
])("the reference names every %s", (_, namesOf) => {
  const reference = read("docs/reference.md");
  expect(namesOf().length).toBeGreaterThan(5);
  expect(namesOf().filter((name) => !new RegExp(`\`${name}[\`(]`).test(reference))).toEqual([]);
});
