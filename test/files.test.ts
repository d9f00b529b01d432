import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import fc from "fast-check";
import { codingTools } from "halyard/coding";
import { fileStore } from "halyard/file-store";
import { callsTool, says, together } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { hunksBetween } from "../packages/coding/src/patch.js";
import { replaceText } from "../packages/coding/src/text-edit.js";
import { scriptedAgent, tempFolder } from "./support/index.js";

/** Plays the steps in one session. A function runs between two replies. */
async function play(cwd, ...steps) {
  const remaining = [...steps, says("Done")];
  const script = () => {
    while (typeof remaining[0] === "function") remaining.shift()();
    return remaining.shift();
  };
  const { agent, eventsOf } = scriptedAgent(script, { cwd, tools: codingTools(), permissionMode: "bypassPermissions" });
  await agent.run("Go");
  return eventsOf("tool_finished");
}

const read = (input = {}) => callsTool("Read", { file_path: "f", ...input });
const edit = (old_string, new_string, more = {}) =>
  callsTool("Edit", { file_path: "f", old_string, new_string, ...more });
const write = (content, file_path = "f") => callsTool("Write", { file_path, content });
const latin1 = (text) => Buffer.from(text, "latin1");

async function edited(content, ...edits) {
  const cwd = tempFolder({ f: content });
  const results = await play(cwd, read(), ...edits);
  return { bytes: fs.readFileSync(join(cwd, "f")), result: results.at(-1) };
}

test("FILE-1: replacement text is written literally", async () => {
  const text = "$$ $& $' $` $1";
  expect(String((await edited("a X b", edit("X", text))).bytes)).toBe(`a ${text} b`);
  expect(String((await edited("X X", edit("X", text, { replace_all: true }))).bytes)).toBe(`${text} ${text}`);
});

describe("FILE-2", () => {
  test.each([
    ["CRLF", "a\r\nb\r\nc\r\n", "a\r\nB\r\nnew\r\nc\r\n"],
    ["mixed endings", "x\na\nb\r\nc\n", "x\na\nB\r\nnew\r\nc\n"],
    ["a BOM", "\xef\xbb\xbfa\nb\nc", "\xef\xbb\xbfa\nB\nnew\nc"],
    ["Latin-1", "caf\xe9\na\nb\nc\n\xff", "caf\xe9\na\nB\nnew\nc\n\xff"],
    ["GBK", "\xd6\xd0\xce\xc4\r\na\r\nb\r\nc", "\xd6\xd0\xce\xc4\r\na\r\nB\r\nnew\r\nc"],
  ])("every byte outside the edit survives in a file with %s", async (_, before, after) => {
    expect((await edited(latin1(before), edit("a\nb\nc", "a\nB\nnew\nc"))).bytes).toEqual(latin1(after));
  });

  test.each([
    ["UTF-16", Buffer.from("\ufeffabc", "utf16le"), edit("a", "b"), /UTF-16/],
    ["Latin-1, for text beyond ASCII", latin1("caf\xe9 x"), edit("x", "é"), /not UTF-8/],
    ["Latin-1, for a rewrite", latin1("caf\xe9"), write("café"), /not UTF-8/],
    ["GBK, inside a character", latin1("\x81a"), edit("a", "b"), /inside a character/],
  ])("%s is refused and left as it was", async (_, content, step, message) => {
    const { bytes, result } = await edited(content, step);
    expect([bytes, result.content]).toEqual([content, expect.stringMatching(message)]);
  });

  test("a rewrite keeps the file's BOM and CRLF", async () => {
    expect(String((await edited("\ufeffa\r\nb\r\n", write("x\ny\n"))).bytes)).toBe("\ufeffx\r\ny\r\n");
  });

  test("an edit of a CRLF file is the edit of its LF twin", () => {
    const text = (minLength) => fc.string({ unit: fc.constantFrom("a", "b", "é", "\n"), minLength });
    const crlf = (value) => value.replaceAll("\n", "\r\n");
    const property = fc.property(text(0), text(1), text(0), text(0), (head, oldText, tail, newText) => {
      const content = `${head}${oldText}${tail}\n`;
      const { bytes } = replaceText(Buffer.from(crlf(content)), { oldText, newText, replaceAll: true });
      expect(String(bytes)).toBe(crlf(content.split(oldText).join(newText)));
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

test("FILE-3: a near match changes nothing, and the error shows the difference", async () => {
  const content = "top\n\tsay(“hi”)\nend\n";
  const { bytes, result } = await edited(content, edit('    say("hi")', "x"));
  expect(String(bytes)).toBe(content);
  expect(result.content).toMatch(/line 2 .*\nThe file has: "\\tsay\(“hi”\)"/);
  expect((await edited("aaa", edit("aa", "b"))).result.content).toContain("more than once");
});

test("FILE-4: a link survives, its target changes, and the mode stays", async () => {
  const cwd = tempFolder({ "run.sh": "echo old\n" });
  fs.chmodSync(join(cwd, "run.sh"), 0o755);
  fs.symlinkSync("run.sh", join(cwd, "f"));
  const results = await play(cwd, read(), edit("old", "new"), write("echo newer\n"));
  expect(fs.readlinkSync(join(cwd, "f"))).toBe("run.sh");
  expect(fs.readFileSync(join(cwd, "run.sh"), "utf8")).toBe("echo newer\n");
  expect(fs.statSync(join(cwd, "run.sh")).mode & 0o777).toBe(0o755);
  expect(fs.readdirSync(cwd)).toEqual(["f", "run.sh"]);
  expect(results[1].data.structuredPatch[0].lines).toEqual(["-echo old", "+echo new"]);
});

test("a change's hunks turn the old file into the new one, wherever in it they lie", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "\n", "\n", `${"x".repeat(1500)}\n`), size: "medium" });
  await fc.assert(
    fc.asyncProperty(text, text, text, text, async (start, removed, added, end) => {
      const [before, after] = [start + removed + end, start + added + end];
      const hunks = await hunksBetween(Buffer.from(before), Buffer.from(after));
      expect(applyPatch(before, { hunks })).toBe(after);
      for (const { oldStart, lines } of hunks.filter(({ oldLines }) => oldLines > 0)) {
        expect(lines.find((line) => /^[ -]/.test(line)).slice(1)).toBe(before.split("\n")[oldStart - 1]);
      }
    }),
  );
});

test("FILE-5: a touched file may be written, a changed or unread one may not, and two edits both land", async () => {
  const cwd = tempFolder({ f: "a b" });
  const path = join(cwd, "f");
  let afterEdits;
  const results = await play(
    cwd,
    write("blind"),
    read(),
    () => fs.utimesSync(path, 1, 1),
    together(edit("a", "A"), edit("b", "B")),
    () => {
      afterEdits = fs.readFileSync(path, "utf8");
      fs.writeFileSync(path, "C D");
    },
    write("mine"),
    write("fresh", "new/deep/file"),
  );
  expect(results.map(({ isError }) => isError)).toEqual([true, false, false, false, true, false]);
  expect([afterEdits, fs.readFileSync(path, "utf8")]).toEqual(["A B", "C D"]);
  expect(fs.readFileSync(join(cwd, "new/deep/file"), "utf8")).toBe("fresh");
});

describe("FILE-6", () => {
  test("a 5 MB line is cut, and the result says how to go on", async () => {
    const cwd = tempFolder({ f: `${"x".repeat(5e6)}needle\nnext\n` });
    const [shown, found] = await play(cwd, read(), callsTool("Grep", { pattern: "needle", output_mode: "content" }));
    expect(shown.content).toMatch(/^1\tx{2000} \[4998006 more bytes.*cut -b.*\n2\tnext$/);
    expect(found.content).toMatch(/^f:1:x{400} .*\n\[Lines are cut.*-o/);
  });

  test("a 1 GB log is paged without being loaded", async () => {
    const cwd = tempFolder({ f: "an entry\n".repeat(300_000) });
    // Sparse, so that it costs no disk.
    fs.truncateSync(join(cwd, "f"), 2 ** 30);
    const grep = callsTool("Grep", { pattern: "entry", path: "f", output_mode: "content", offset: 10, head_limit: 2 });
    const before = process.memoryUsage.rss();
    const [start, end, found] = await play(cwd, read(), read({ offset: 300_000 }), grep);
    expect(start.content).toMatch(/\n2000\tan entry\n\[The file goes on. Read on with offset 2001.\]$/);
    expect(end.content.length).toBeLessThan(3000);
    expect(found.content).toBe(
      "f:11:an entry\nf:12:an entry\n[There is more. Search on with offset 12, or narrow the search.]",
    );
    expect(process.memoryUsage.rss() - before).toBeLessThan(300e6);
  });
});

test("Read goes by content for images and PDFs, and names what it cannot read", async () => {
  const png = Buffer.from(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
    "base64",
  );
  const cwd = tempFolder({
    "a.jpg": png,
    "a.pdf": "%PDF-1.4\n%%EOF\n",
    "cut.pdf": "%PDF-1.4\n",
    empty: "",
    "dir/x": "",
  });
  execFileSync("mkfifo", [join(cwd, "pipe")]);
  const names = ["a.jpg", "a.pdf", "cut.pdf", "empty", "dir", "pipe", "missing"];
  const results = await play(cwd, ...names.map((file_path) => read({ file_path })));
  expect(results.map(({ content }) => content)).toMatchObject([
    [{ type: "image", source: { media_type: "image/png" } }],
    [{ type: "document", source: { media_type: "application/pdf" } }],
    expect.stringContaining("cut short"),
    "[The file is empty.]",
    expect.stringContaining("is a directory"),
    expect.stringContaining("pipe or socket"),
    expect.stringContaining("does not exist"),
  ]);
});

describe("searching", () => {
  const files = {
    ".gitignore": "vendor\n",
    ".config/a.ts": "--flag\n",
    "src/b.ts": "one\r\nTwo\r\nthree\r\n",
    "src/deep/c d.tsx": "two\n",
    "vendor/v.ts": "two\n",
  };

  test.each([
    ["Glob", { pattern: "*.ts" }, ".config/a.ts\nsrc/b.ts"],
    ["Glob", { pattern: "src/**/*.{ts,tsx}" }, "src/b.ts\nsrc/deep/c d.tsx"],
    ["Glob", { pattern: "./src/*" }, "src/b.ts"],
    ["Glob", { pattern: "src/b.ts" }, "src/b.ts"],
    ["Glob", { pattern: "vendor/**" }, "vendor/v.ts"],
    ["Glob", { pattern: "*.py" }, "No files match."],
    ["Grep", { pattern: "two", "-i": true }, "src/b.ts\nsrc/deep/c d.tsx"],
    ["Grep", { pattern: "two", glob: "**/*" }, "src/deep/c d.tsx"],
    ["Grep", { pattern: "--flag", output_mode: "count" }, ".config/a.ts:1"],
    ["Grep", { pattern: "^Two$", output_mode: "content", "-B": 1 }, "src/b.ts:1-one\nsrc/b.ts:2:Two"],
    ["Grep", { pattern: "one.*three", multiline: true, type: "ts" }, "src/b.ts"],
    ["Grep", { pattern: "two", glob: "src/deep/*" }, "src/deep/c d.tsx"],
    ["Grep", { pattern: "(" }, expect.stringContaining("regex parse error")],
  ])("%s %j", async (tool, input, expected) => {
    const [result] = await play(tempFolder(files), callsTool(tool, input));
    expect(result.content).toEqual(expected);
  });
});

test("a file store inside the working directory stays out of searches", async () => {
  const cwd = tempFolder({ "notes.txt": "needle" });
  const { agent, eventsOf } = scriptedAgent([callsTool("Grep", { pattern: "needle" }), says("Ok")], {
    cwd,
    tools: codingTools(),
    store: fileStore(join(cwd, ".sessions")),
  });
  await agent.run("Find the needle");
  expect(eventsOf("tool_finished")).toMatchObject([{ content: "notes.txt" }]);
});

test("writes, commands and reads outside the working directory ask; reads inside do not", async () => {
  const outside = tempFolder({ secret: "s" });
  const cwd = tempFolder({ f: "a" });
  fs.symlinkSync(outside, join(cwd, "link"));
  const asks = [
    write("x", "g"),
    edit("a", "b"),
    callsTool("Bash", { command: "touch g" }),
    read({ file_path: "link/secret" }),
    callsTool("Grep", { pattern: "s", path: outside }),
    callsTool("Glob", { pattern: `${outside}/*` }),
    callsTool("Glob", { pattern: "../*" }),
  ];
  const { agent } = scriptedAgent([together(read(), ...asks)], { cwd, tools: codingTools() });
  const { approvals } = await agent.run("Go");
  expect(approvals.map(({ input }) => input)).toEqual(asks.map(({ content }) => content[0].input));
});
