import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { milestone, on } from "halyard/core";
import { callsTool, says, together } from "halyard/testing";
import { expect, test } from "vitest";
import { markdown, projectAgent, timesIn } from "./support/project.js";

const read = (file_path) => callsTool("Read", { file_path });

async function loaded(files, options = {}) {
  const { instructions, diagnostics } = await projectAgent(files, options).agent.inspect();
  return { texts: instructions.map(({ text }) => text), problems: diagnostics.map(({ message }) => message) };
}

test("all levels are sent once, most general first, and outside the system prompt", async () => {
  const { agent, sent, model } = projectAgent({
    "repo/CLAUDE.local.md": "n7",
    "repo/.claude/rules/deep/a.md": "n6",
    "repo/.claude/CLAUDE.md": "n5",
    "repo/CLAUDE.md": "\uFEFFn4\r\n<!-- a note\r\nfor people -->\r\n",
    "CLAUDE.md": "n3",
    "home/.claude/rules/a.md": "n2",
    "home/.claude/CLAUDE.md": "n1",
    "managed/CLAUDE.md": "n0",
    "repo/AGENTS.md": "n9",
  });
  const session = agent.session();
  await session.run("Hi");
  await session.run("Again");
  expect(sent().match(/^n\d$/gm)).toEqual(["n0", "n1", "n2", "n3", "n4", "n5", "n6", "n7"]);
  expect(sent()).not.toContain("for people");
  expect(JSON.stringify(model.requests[0].system)).not.toContain("n4");
});

test("an edit reaches a session that is under way", async () => {
  const { agent, sent, cwd } = projectAgent({ "repo/CLAUDE.md": "Use tabs" });
  const session = agent.session();
  await session.run("Hi");
  writeFileSync(join(cwd, "CLAUDE.md"), "Use gaps");
  await session.run("Again");
  expect(sent()).toMatch(/Use tabs.*Hi.*Use gaps.*Again/s);
});

test("AGENTS.md stands in for a missing CLAUDE.md, as the settings allow", async () => {
  const user = (settings) => ({ "home/.claude/settings.json": settings });
  const agents = { "repo/AGENTS.md": "A", "home/.claude/CLAUDE.md": "U" };
  const both = { ...agents, "repo/CLAUDE.md": "C @AGENTS.md" };
  expect((await loaded(agents)).texts).toEqual(["U", "A"]);
  expect((await loaded({ ...agents, ...user({ instructionFiles: "claude-md" }) })).texts).toEqual(["U"]);
  expect((await loaded({ ...both, ...user({ instructionFiles: "claude-md-and-agents-md" }) })).texts).toHaveLength(3);
  expect((await loaded({ ...both, ...user({ instructionFiles: "managed-only" }) })).texts).toEqual([]);
  expect((await loaded({ ...both, ...user({ claudeMdExcludes: ["**/repo/CLAUDE.md"] }) })).texts).toEqual(["U"]);
});

test("the user's folder is not taken for a project's when it lies above one", async () => {
  const options = (top) => ({ settingSources: ["project"], settingRoots: { home: top, managed: top, ceiling: top } });
  expect((await loaded({ ".claude/CLAUDE.md": "Private" }, options)).texts).toEqual([]);
});

test("imports follow paths, and stop at cycles and after four hops", async () => {
  const chain = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`repo/d/${n}.md`, `@${n + 1}.md @../CLAUDE.md`]));
  const { texts, problems } = await loaded({ "repo/CLAUDE.md": "See @d/1.md.", ...chain });
  expect(texts).toHaveLength(5);
  expect(problems).toEqual([expect.stringMatching(/more than 4 imports deep/)]);
});

test("code, quotes and addresses import nothing", async () => {
  const text = '`@x.md` me@x.md @"x.md" @types/node\n```\n@x.md\n<!-- kept -->\n```\n@my\\ notes.md @gone.md';
  const { texts, problems } = await loaded({ "repo/CLAUDE.md": text, "repo/x.md": "X", "repo/my notes.md": "Notes" });
  expect(texts).toEqual([text, "Notes"]);
  expect(problems).toEqual(["it imports gone.md, which does not exist"]);
});

test.each([false, true])("imports and links leave the project only if it is trusted: %s", async (trustProject) => {
  const { agent, sent, top, cwd } = projectAgent(
    {
      "repo/CLAUDE.md": "@../a.md @~/b.md @link.md",
      "repo/.claude/keep": "",
      "a.md": "leak",
      "home/b.md": "leak",
      "c.md": "leak",
      "rules/d.md": "leak",
      "skills/e/SKILL.md": "leak",
    },
    { trustProject },
  );
  symlinkSync(join(top, "c.md"), join(cwd, "link.md"));
  for (const name of ["rules", "skills"]) symlinkSync(join(top, name), join(cwd, ".claude", name));
  await agent.run("Hi");
  expect(timesIn(sent(), "leak")).toBe(trustProject ? 5 : 0);
  expect((await agent.inspect()).diagnostics).toHaveLength(trustProject ? 0 : 5);
});

test("an import is no way round a Read rule", async () => {
  const files = { "repo/CLAUDE.md": "@.env", "repo/.env": "hunter2" };
  const { agent, sent } = projectAgent(files, { permissions: { deny: ["Read(.env)"] } });
  await agent.run("Hi");
  expect(sent()).not.toContain("hunter2");
});

test("a subdirectory's files and matching rules arrive once, when the agent first works there", async () => {
  const reasons = [];
  const spy = on(
    milestone,
    ({ name, fields }) => void (name === "InstructionsLoaded" && reasons.push(fields.load_reason)),
  );
  const { agent, sent } = projectAgent(
    {
      "repo/CLAUDE.md": "Top text",
      "repo/api/CLAUDE.md": "Api text",
      "repo/.claude/rules/ts.md": markdown("paths: **/*.{ts,tsx}, docs/", "Typed text"),
      "repo/.claude/rules/root.md": markdown('paths:\n  - "*.ts"', "Root text"),
      "repo/api/v1/a.ts": "",
      "repo/api/b.ts": "",
      "repo/c.txt": "",
    },
    { extensions: [{ name: "spy", handlers: [spy] }] },
    [read("c.txt"), together(read("api/v1/a.ts"), read("api/b.ts")), says("Done."), read("api/b.ts"), says("Done.")],
  );
  const session = agent.session();
  await session.run("Hi");
  await session.run("Again");
  const counts = (at) => ["Api text", "Typed text", "Root text"].map((part) => timesIn(sent(at), part));
  expect([counts(1), counts(2), counts(-1)]).toEqual([
    [0, 0, 0],
    [1, 1, 0],
    [1, 1, 0],
  ]);
  expect(reasons).toEqual(["session_start", "path_glob_match", "nested_traversal"]);
});

test("files past a limit cost only themselves", async () => {
  const { texts, problems } = await loaded({
    "repo/CLAUDE.md": "x".repeat(4 * 1024 * 1024 + 1),
    [`repo/.claude/rules/${"d/".repeat(17)}deep.md`]: "Deep",
    "repo/.claude/rules/slow.md": markdown('paths: "*a*a*a*a*a*a*b"', "Everywhere"),
    "repo/CLAUDE.local.md": "Fine",
  });
  expect(texts).toEqual(["Everywhere", "Fine"]);
  expect(problems.join("\n")).toMatch(/limit of 4 MiB\n.*16 folders deep\n.*more than 4/);
});

test("a folder that links to itself is read once", async () => {
  const { agent, cwd } = projectAgent({ "repo/.claude/rules/a.md": "Rule" });
  symlinkSync(join(cwd, ".claude/rules"), join(cwd, ".claude/rules/again"));
  expect(await agent.inspect()).toMatchObject({ instructions: [{ text: "Rule" }], diagnostics: [] });
});
