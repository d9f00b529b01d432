import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { readFrontmatter } from "halyard/project";
import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { markdown, projectAgent } from "./support/project.js";

const inspectAgentFile = (text) => projectAgent({ "repo/.claude/agents/a.md": text }).agent.inspect();

describe("CFG-2", () => {
  const description = "Use when: reviews are due, see #12";
  const clean = markdown(`name: a\ndescription: ${description}\ntools: Read, Bash(git diff *)`);

  test.each([
    ["an unquoted colon", clean],
    ["a BOM and CRLF", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["a comment above", `<!-- MIT -->\n\n${clean}`],
    ["spaces after the dashes", clean.replaceAll("---", "--- ")],
    ["an indented header", clean.replace(/^(?=name|desc|tools)/gm, "  ")],
    ["spaces between tools", clean.replace("Read, ", "Read ")],
    ["a list indented with tabs", clean.replace(" Read, ", "\n\t- Read\n\t- ")],
    ["a list that is not indented", clean.replace(" Read, ", "\n- Read\n- ")],
    ["a list in brackets", clean.replace("Read, Bash(git diff *)", '["Read", Bash(git diff *)] # no more')],
    ["quoted tools", clean.replace("Read, Bash(git diff *)", '"Read", "Bash(git diff *)"')],
    ["no space after the key", clean.replace("tools: ", "Tools:")],
    ["the key of skills", clean.replace("tools", "allowed-tools")],
  ])("a file with %s loads with its restrictions", async (_form, text) => {
    expect(await inspectAgentFile(text)).toMatchObject({
      agents: [{ name: "a", description, tools: ["Read", "Bash(git diff *)"], prompt: "The body." }],
      diagnostics: [],
    });
  });

  test.each([
    ["no closing line", clean.replace("*)\n---", "*)"), /no closing/],
    ["a restriction that is indented", clean.replace("tools", "  tools"), /`tools` is indented/],
    ["a misspelled restriction", clean.replace("tools:", "tools ="), /`tools ?` is indented or misspelled/],
    ["two lists of tools", clean.replace("name: a", "name: a\ntools: Edit"), /given twice/],
    ["an open bracket", clean.replace("*)", "*"), /never closed/],
    [
      "hooks that are not YAML",
      clean.replace("name: a", "name: a\nhooks:\n  a: [\n b: c"),
      /`hooks` is not valid YAML/,
    ],
    ["no name", clean.replace("name: a\n", ""), /needs `name`/],
    ["a huge header", clean.replace("name: a", `name: a\nx: ${"y".repeat(70_000)}`), /over 65536 characters/],
    ["a deep header", clean.replace("name: a", `name: a\nx: ${"[".repeat(5000)}`), /more than 100 levels/],
  ])("a file with %s is rejected with a diagnostic", async (_form, text, message) => {
    expect(await inspectAgentFile(text)).toMatchObject({
      agents: [],
      diagnostics: [{ file: expect.stringMatching(/a\.md$/), message: expect.stringMatching(message) }],
    });
  });

  test("a skill keeps its restrictions too", async () => {
    const header = `description: ${description}\nargument-hint: [a] [b]\ndisallowed-tools: Edit\ndisable-model-invocation: yes`;
    const { skills } = await projectAgent({ "repo/.claude/skills/s/skill.md": markdown(header) }).agent.inspect();
    expect(skills[0]).toMatchObject({
      name: "s",
      description,
      argumentHint: "[a] [b]",
      disallowedTools: ["Edit"],
      disableModelInvocation: true,
    });
  });
});

test("valid YAML means what it means to a YAML parser", () => {
  const word = fc.constantFrom(
    "a",
    "Read",
    "true",
    "No",
    "null",
    "12",
    "x y",
    "b(c *)",
    "#",
    "- d",
    "é",
    "e:",
    "'f'",
    " ",
    "\n",
  );
  const text = fc.array(word, { minLength: 1, maxLength: 30 }).map((words) => words.join(" ").trim() || "a");
  const fields = fc.dictionary(
    fc.constantFrom("one", "two"),
    fc.oneof(text, fc.boolean(), fc.array(text), fc.record({ a: text })),
    { minKeys: 1, noNullPrototype: true },
  );
  const style = fc.constantFrom("PLAIN", "QUOTE_DOUBLE", "QUOTE_SINGLE", "BLOCK_FOLDED", "BLOCK_LITERAL");
  fc.assert(
    fc.property(fields, style, (value, defaultStringType) => {
      const header = stringify(value, { defaultStringType, defaultKeyType: "PLAIN", lineWidth: 30 });
      expect(readFrontmatter(`---\n${header}---\n`).fields).toEqual(parse(header));
    }),
    { numRuns: 500, seed: 1 },
  );
});

test("every field of an agent is read", async () => {
  const fields = {
    name: "a",
    description: "B",
    tools: [],
    disallowedTools: ["Bash"],
    model: "opus",
    permissionMode: "plan",
    maxTurns: 3,
    skills: ["one two"],
    mcpServers: ["known", { own: { command: "x" } }],
    hooks: { Stop: [] },
    memory: "user",
    background: true,
    effort: "low",
    isolation: "worktree",
    color: "red",
    initialPrompt: "Go",
  };
  const header = Object.entries(fields).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  expect((await inspectAgentFile(markdown(header.join("\n")))).agents).toMatchObject([fields]);
});

test("a name goes to the user's skill, to the project's agent, and to a skill before a command", async () => {
  const both = (path, header) => ({
    [`home/.claude/${path}`]: markdown(header),
    [`repo/.claude/${path}`]: markdown(header),
  });
  const files = {
    ...both("skills/s/SKILL.md", "description: S"),
    ...both("agents/a.md", "name: a\ndescription: A"),
    "home/.claude/commands/s.md": "Shadowed",
    "repo/.claude/commands/git/push.md": "# Push it",
  };
  expect(await projectAgent(files, { trustProject: true }).agent.inspect()).toMatchObject({
    skills: [{ name: "s", source: "user" }, { source: "bundled" }],
    commands: [{ name: "git:push", description: "Push it" }],
    agents: [{ source: "project" }],
    diagnostics: Array(3).fill({ message: expect.stringMatching(/is taken by/) }),
  });
});

describe("plugins", () => {
  const hook = (command) => ({ hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] } });
  const withPlugin = (top) => ({ settingSources: [], plugins: [join(top, "kit")] });

  test("everything in one is loaded under its name", async () => {
    const { agent, top } = projectAgent(
      {
        "kit/.claude-plugin/plugin.json": { name: "ops", skills: "./more", userConfig: { zone: { default: "eu" } } },
        "kit/skills/deploy/SKILL.md": "Deploys",
        "kit/more/undo/SKILL.md": "Undoes",
        "kit/commands/status.md": "Shows",
        "kit/agents/helper.md": markdown("permissionMode: bypassPermissions\ntools: Read"),
        "kit/hooks/hooks.json": hook('touch "$CLAUDE_PLUGIN_ROOT/$CLAUDE_PLUGIN_OPTION_ZONE"'),
        "kit/.mcp.json": { db: { command: "x", args: [`\${user_config.zone}`], enabled: false } },
      },
      withPlugin,
    );
    const found = await agent.inspect();
    expect(found).toMatchObject({
      skills: [{ name: "ops:deploy" }, { name: "ops:undo" }, { source: "bundled" }],
      commands: [{ name: "ops:status" }],
      agents: [{ name: "ops:helper", tools: ["Read"] }],
      mcpServers: [{ name: "db", plugin: "ops", args: ["eu"] }],
      diagnostics: [],
    });
    expect(found.agents[0].permissionMode).toBeUndefined();
    await agent.run("Hi");
    expect(existsSync(join(top, "kit/eu"))).toBe(true);
  });

  test.each([
    [{ name: "ops", commands: "../outside" }, /not in the plugin's folder/],
    [{ name: "ops", agents: 3 }, /`agents` must be a path/],
    [{ name: "a/b" }, /`name` must be/],
    [{ name: "ops", userConfig: { a: { default: "1" } }, ...hook(`echo \${user_config.a}`) }, /shell command/],
  ])("a fault in %j is reported", async (manifest, message) => {
    const files = { "kit/.claude-plugin/plugin.json": manifest, "outside/x.md": "X" };
    expect(await projectAgent(files, withPlugin).agent.inspect()).toMatchObject({
      commands: [],
      diagnostics: [{ message: expect.stringMatching(message) }],
    });
  });

  test.each([true, false])("a project enables an installed plugin only if it is trusted: %s", async (trustProject) => {
    const files = {
      "repo/.claude/settings.json": { enabledPlugins: { "ops@shop": true } },
      "home/.claude/plugins/cache/shop/ops/1.9.0/commands/go.md": "Old",
      "home/.claude/plugins/cache/shop/ops/1.10.0/commands/go.md": "New",
    };
    const { commands } = await projectAgent(files, { trustProject }).agent.inspect();
    expect(commands).toMatchObject(trustProject ? [{ name: "ops:go", body: "New" }] : []);
  });
});
