import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { renderToString } from "ink";
import { createElement } from "react";
import { expect, test } from "vitest";
import { tempFolder } from "../../test/support/index.js";
import { DialogView } from "./components/dialog.js";
import { ItemView } from "./components/item.js";
import { rowsOf } from "./diff.js";
import { highlight, withMarks } from "./highlight.js";
import { keyReader } from "./keys.js";
import { previewOf } from "./preview.js";
import { stallColor, THEMES } from "./themes.js";

const ESCAPES = "a\x1b]0;title\x07b\x1b[8mc\x9b2Jd\re\bf\u202eg\x1b]8;;x\x1b\\h";
const draw = (component, props) => renderToString(createElement(component, props));
const call = (result) => ({ kind: "call", toolName: "Edit", summary: ESCAPES, progress: ESCAPES, result });
const hunks = [{ oldStart: 1, newStart: 1, lines: [`-${ESCAPES}`, `+${ESCAPES} more`] }];

test.each([
  { kind: "prompt", text: ESCAPES },
  { kind: "reply", text: `# ${ESCAPES}\n\n- \`${ESCAPES}\` &#27;[8m\n\n\`\`\`js\n${ESCAPES}\n\`\`\`` },
  { kind: "notice", tone: "error", text: ESCAPES },
  call(undefined),
  call({ content: ESCAPES }),
  call({ content: "", data: { filePath: "a.js", structuredPatch: hunks } }),
])("no control character is drawn: %# $kind", (item) => {
  // Colours are ours. The one that hides text is not.
  const drawn = draw(ItemView, { item }).replace(/\p{Cc}\[(?!8m)[\d;]+m/gu, "");
  expect(drawn).toContain("a�]0;title�b�[8mc");
  expect(drawn).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}/u);
});

test("a dialog draws no control character", () => {
  const dialog = { title: ESCAPES, note: ESCAPES, options: [{ label: ESCAPES, description: ESCAPES }] };
  const drawn = draw(DialogView, { open: { dialog, cursor: 0, ticked: [] } });
  expect(drawn.match(/a�\]0;title/g)).toHaveLength(4);
});

test("only one file takes Text from Ink", () => {
  const folder = join(import.meta.dirname, "components");
  const takesText = (name) => /\bText\b[^;]*from "ink"/.test(readFileSync(join(folder, name), "utf8"));
  expect(readdirSync(folder).filter(takesText)).toEqual(["text.tsx"]);
});

test.each([">".repeat(9000), "- ".repeat(5000), `${"*".repeat(5000)}a${"*".repeat(5000)}`])(
  "Markdown that is nested without end is shown as it is: %#",
  (text) => expect(draw(ItemView, { item: { kind: "reply", text } })).toContain(text.slice(0, 40)),
);

test("a diff numbers both sides, and marks the words that changed", () => {
  const lines = [
    " a",
    "-let total = price;",
    "-old",
    "+let total = cost * 2;",
    "+quite new",
    "+x",
    " b",
    "\\ No newline",
  ];
  const rows = rowsOf({ oldStart: 10, newStart: 20, lines });
  expect(rows.map(({ sign, number }) => sign + number)).toEqual([" 20", "-11", "-12", "+21", "+22", "+23", " 24"]);
  const marked = rows.map(({ text, marks }) => marks.map((range) => text.slice(...range)).join(""));
  expect(marked).toEqual(["", "price", "", "cost * 2", "", "", ""]);
});

test("marks cut through highlighting, and change no text", () => {
  const text = `if (a < b && c) say("it's &amp;");`;
  const spans = withMarks(highlight(text, "mjs"), [[1, 5]]);
  expect(spans.map((span) => span.text).join("")).toBe(text);
  expect(spans.slice(0, 2)).toEqual([
    { text: "i", scope: "keyword", isMarked: false },
    { text: "f", scope: "keyword", isMarked: true },
  ]);
});

test("an edit's preview has three lines of context, and else shows the whole input", async () => {
  const cwd = tempFolder({ "a.txt": "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\n9\r\n" });
  const edit = (old_string) => previewOf("Edit", { file_path: "a.txt", old_string, new_string: "$&" }, cwd);
  expect(await edit("5")).toMatchObject({ hunks: [{ lines: [" 2", " 3", " 4", "-5", "+$&", " 6", " 7", " 8"] }] });
  expect(await edit("absent")).toMatchObject({ kind: "code", text: expect.stringContaining("absent") });
});

test("the spinner goes from the accent to red", () => {
  const { dark, ansi } = THEMES;
  expect([0, 3000, 6500, 60_000].map((ms) => stallColor(dark, ms))).toEqual([
    dark.accent,
    dark.warning,
    "#f48e5d",
    dark.error,
  ]);
  expect([0, 6500, 60_000].map((ms) => stallColor(ansi, ms))).toEqual(["cyan", "yellow", "red"]);
});

test("quick typing is split into keys, and a paste is not", () => {
  const read = keyReader();
  expect(read("hi\x7f\r", {})).toEqual([{ name: "text", text: "hi" }, { name: "backspace" }, { name: "enter" }]);
  expect(["[200~", "a\rb", "[201~", "\r"].flatMap((input) => read(input, {}))).toEqual([
    { name: "text", text: "a\nb" },
    { name: "enter" },
  ]);
});
