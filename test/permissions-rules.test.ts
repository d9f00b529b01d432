import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createAgent } from "halyard";
import { codingTools } from "halyard/coding";
import { ruleProblem } from "halyard/permissions";
import { callsTool, says, together } from "halyard/testing";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { resultsIn, scriptedAgent, sharedData, simpleTool, tempFolder } from "./support/index.js";
import { judgeIn, layer } from "./support/judging.js";

const asking = (name, members = {}) =>
  simpleTool(name, () => "", { checkPermissions: () => ({ behavior: "ask" }), ...members });

test.runIf(sharedData)("every rule of the corpus parses", () => {
  const folder = join(sharedData, "corpus/settings");
  const rules = readdirSync(folder).flatMap((file) => {
    const { permissions = {} } = parse(readFileSync(join(folder, file), "utf8")) ?? {};
    return ["allow", "ask", "deny"].flatMap((behavior) =>
      (permissions[behavior] ?? []).map((rule) => [rule, behavior]),
    );
  });
  expect(rules.length).toBeGreaterThan(300);
  expect(rules.filter(([rule, behavior]) => ruleProblem(rule, behavior))).toEqual([]);
});

test.each([
  ["deny", "Bash(rm *"],
  ["deny", "Bash()"],
  ["deny", "Bash rm"],
  ["deny", "Read(a), Read"],
  ["deny", ""],
  ["deny", "Bash(command:rm *)"],
  ["ask", "WebFetch(https://example.com)"],
  ["ask", "WebFetch(domain:example.com/a)"],
  ["allow", "mcp__*"],
  ["allow", "mcp__a__b(x)"],
])("a malformed %s rule %j is an error that names it", (behavior, rule) => {
  const permissions = { [behavior]: [rule] };
  expect(() => createAgent({ permissions })).toThrow(
    `\`permissions.${behavior}[0]\` is the rule ${JSON.stringify(rule)}`,
  );
  expect(() => createAgent().session({ permissions })).toThrow(JSON.stringify(rule));
});

test("a malformed deny from a file stops its whole tool, and says why", async () => {
  const settings = layer({ source: "project", file: "settings.json", permissions: { deny: ["Bash(rm *"] } });
  const { agent, read } = judgeIn({ extensions: [settings] });
  const reason = expect.stringMatching(/Bash\(rm \* from settings.json.*no closing parenthesis/);
  expect(await agent.explainPermission("Bash", { command: "ls" })).toEqual({ behavior: "deny", reason });
  expect(await read("README.md")).toBe("allow");
});

test("PERM-4: a denied file is refused by any path, and searches leave it out", async () => {
  const cwd = tempFolder({ ".env": "KEY=1", "app/.env": "KEY=2", "app/a.ts": "KEY", "vault/b": "KEY=3" });
  symlinkSync(".env", join(cwd, "alias"));
  symlinkSync("vault", join(cwd, "door"));
  const paths = [".env", "app/.env", join(cwd, "app/.env"), "app/../.env", "alias"];
  const calls = [
    ...paths.map((file_path) => callsTool("Read", { file_path })),
    callsTool("Grep", { pattern: "KEY", output_mode: "content" }),
    callsTool("Glob", { pattern: "*" }),
    callsTool("Grep", { pattern: "KEY", path: "door", output_mode: "content" }),
  ];
  const options = { cwd, tools: codingTools(), permissions: { deny: ["Read(**/.env)", "Read(vault/**)"] } };
  const { agent, model } = scriptedAgent([together(...calls), says("Done")], options);
  await agent.run("Go");
  const results = resultsIn(model.requests[1]).map(({ content }) => content);
  for (const result of results.slice(0, 5)) expect(result).toMatch(/^Permission denied.*Read\(\*\*\/.env\)/);
  expect(results.slice(5, 7)).toEqual(["app/a.ts:1:KEY", "app/a.ts"]);
  expect(results[7]).not.toContain("KEY=3");
});

test("PERM-4: the shell cannot reach a denied file by a folder, a glob or a name it computes", async () => {
  const permissions = { allow: ["Bash"], deny: ["Read(.env)"] };
  const { otherThan } = judgeIn({ permissions });
  expect(
    await otherThan("deny", [
      "grep -r KEY .",
      "cp -r . ../copy",
      "head .e*",
      "base64 .env",
      "dd if=.env",
      "tar cf - .",
      "xargs -a .env echo",
    ]),
  ).toEqual([]);
  expect(await otherThan("ask", ["cat $FILE", "ls -A | xargs cat", "cd $DIR && cat x"])).toEqual([]);
  expect(await otherThan("allow", ["grep -r KEY src", "cat *.md", "echo .env >> .gitignore"])).toEqual([]);
});

test.each([
  ["src/**", ["src/a", "src/a/b"], ["lib/src/a"]],
  ["./a.txt", ["a.txt"], ["lib/a.txt"]],
  ["*.txt", ["a.txt", "lib/a.txt"], ["../a.txt"]],
  ["/docs/*.md", ["docs/b.md"], ["DOCS/b.md", "/docs/b.md"]],
  ["~/notes/**", ["~/notes/a"], []],
  ["../other/**", ["../other/a"], ["out/a"]],
  ["//srv/app/**", ["/srv/app/a"], []],
])("Edit(%s) allows just what it says, and denies a little more", async (pattern, both, onlyDenied) => {
  const allowing = judgeIn({ permissions: { allow: [`Edit(${pattern})`] } });
  const denying = judgeIn({ permissions: { deny: [`Edit(${pattern})`] } });
  for (const path of both)
    expect([path, await allowing.write(path), await denying.write(path)]).toEqual([path, "allow", "deny"]);
  for (const path of onlyDenied)
    expect([path, await allowing.write(path), await denying.write(path)]).toEqual([path, "ask", "deny"]);
  expect([await allowing.write("elsewhere"), await denying.write("elsewhere")]).toEqual(["ask", "ask"]);
});

test("Write(path) and Read(path) denies stop writes, with exemptions and literal brackets", async () => {
  const deny = ["Write(a.txt)", "Read(.env*)", "Read(!.env.example)", "Edit(app/[id]/page.tsx)", "Edit(odd[)"];
  const { write, read, cwd } = judgeIn({ permissions: { deny }, permissionMode: "bypassPermissions" });
  symlinkSync("a.txt", join(cwd, "dangling"));
  for (const path of ["a.txt", "dangling", ".env.local", "app/[id]/page.tsx", "odd["])
    expect([path, await write(path)]).toEqual([path, "deny"]);
  expect([await read("a.txt"), await read(".env.example"), await write("...")]).toEqual(["allow", "allow", "allow"]);
});

test("protected paths ignore allow rules, and only bypassPermissions writes them", async () => {
  const { write } = judgeIn({ permissions: { allow: ["Edit"] }, permissionMode: "acceptEdits" });
  for (const path of [".git/config", "a/.claude/settings.json", ".MCP.json", "~/.bashrc"])
    expect(await write(path)).toBe("ask");
  expect([await write(".claude/worktrees/a/b"), await write(".gitignore")]).toEqual(["allow", "allow"]);
  expect(await judgeIn({ permissionMode: "bypassPermissions" }).write(".git/config")).toBe("allow");
  expect(await judgeIn({ permissionMode: "dontAsk", permissions: { allow: ["Edit"] } }).write(".git/config")).toBe(
    "deny",
  );
});

test("additional directories count as working ones, and the rest can be blocked", async () => {
  const permissions = { additionalDirectories: ["../other"], blockReadsOutsideWorkingDirectories: true };
  const { read, bash, write } = judgeIn({ permissions, permissionMode: "acceptEdits" });
  expect([await read("../other/secret"), await bash("cat out/secret"), await write("../other/a")]).toEqual([
    "allow",
    "allow",
    "allow",
  ]);
  expect([await read("../secret"), await bash("cat ../secret"), await write("../a")]).toEqual(["deny", "deny", "ask"]);
});

test("domains", async () => {
  const allow = ["a.test", "*.b.test", "c.*", "bücher.test"].map((host) => `WebFetch(domain:${host})`);
  const { verdict } = judgeIn({ permissions: { allow, deny: ["WebFetch(domain:no.b.test)"] } });
  const fetches = (hosts) => Promise.all(hosts.map((host) => verdict("WebFetch", { url: `https://${host}/` })));
  expect(new Set(await fetches(["A.test.", "x.y.b.test", "c.test", "bücher.test"]))).toEqual(new Set(["allow"]));
  expect(new Set(await fetches(["x.a.test", "b.test", "c.evil.test", "a.test.evil.test"]))).toEqual(new Set(["ask"]));
  expect(await fetches(["NO.b.test."])).toEqual(["deny"]);
});

test("MCP tools, agents, skills and parameters", async () => {
  const touches = ({ subject }) => ({ subject });
  const tools = [
    ...["mcp__a__x", "mcp__ab__x", "mcp__b__get_x", "mcp__b__set_x"].map((name) => asking(name)),
    asking("mcp__a__y_z", { aliases: ["mcp__a__y.z"] }),
    ...["Agent", "Skill"].map((name) => asking(name, { touches })),
  ];
  const allow = ["mcp__a", "mcp__b__get_*", "Task(Explore)", "Skill(commit)", "Skill(review *)", "Skill(deploy *)"];
  const deny = ["mcp__a__y.z", "Agent(model:opus*)", "Skill(deploy)", "Bash(run_in_background:true)"];
  const { verdict } = judgeIn({ tools, permissions: { allow, deny } });
  for (const [name, input, expected] of [
    ["mcp__a__x", {}, "allow"],
    ["mcp__ab__x", {}, "ask"],
    ["mcp__b__get_x", {}, "allow"],
    ["mcp__b__set_x", {}, "ask"],
    ["mcp__a__y_z", {}, "deny"],
    ["Agent", { subject: "Explore" }, "allow"],
    ["Agent", { subject: "Plan" }, "ask"],
    ["Agent", { subject: "Explore", model: "opus-5" }, "deny"],
    ["Skill", { subject: "commit" }, "allow"],
    ["Skill", { subject: "commit all" }, "ask"],
    ["Skill", { subject: "review" }, "allow"],
    ["Skill", { subject: "deploy prod" }, "deny"],
    ["Bash", { command: "ls", run_in_background: true }, "deny"],
  ]) {
    expect([name, input, await verdict(name, input)]).toEqual([name, input, expected]);
  }
});

test("a host's tool gets path, command and domain rules by declaring what it touches", async () => {
  const touches = (input) => input;
  const tools = [simpleTool("free", () => "", { touches }), asking("careful", { touches })];
  const permissions = {
    allow: ["Bash(make *)"],
    ask: ["Edit(docs/**)"],
    deny: ["Read(.env)", "Bash(curl *)", "WebFetch(domain:a.test)"],
  };
  const { verdict } = judgeIn({ tools, permissions });
  for (const input of [{ reads: [".env"] }, { commands: ["ls; curl a"] }, { hosts: ["a.test"] }]) {
    expect(await verdict("free", input)).toBe("deny");
  }
  expect([await verdict("free", { writes: ["docs/a"] }), await verdict("free", { writes: ["a"] })]).toEqual([
    "ask",
    "allow",
  ]);
  expect(await verdict("careful", { commands: ["make"] })).toBe("allow");
  for (const input of [{ reads: ["README.md"] }, { commands: ["ls"] }, { commands: ["make"], hosts: ["b.test"] }]) {
    expect(await verdict("careful", input)).toBe("ask");
  }
});

test("a deny from the weakest source beats an allow from the strongest, and a guard's allow", async () => {
  const lenient = {
    name: "lenient",
    handlers: [{ point: "authorize", handle: () => ({ behavior: "allow", reason: "", source: "hook" }) }],
  };
  const extensions = [
    lenient,
    layer({ source: "managed", permissions: { allow: ["Bash"] } }),
    layer({ source: "user", permissions: { deny: ["Bash(curl *)"], ask: ["Bash(npm *)"] } }),
  ];
  const { agent, bash, write } = judgeIn({ extensions });
  expect([await bash("curl a"), await bash("npm ci"), await write("a")]).toEqual(["deny", "ask", "allow"]);
  const session = { permissions: { deny: ["Bash(ls *)"] } };
  expect((await agent.explainPermission("Bash", { command: "ls" }, session)).reason).toContain(
    "Bash(ls *) from the session",
  );
});

test("managed settings can shut out others' allow rules and bypassPermissions, but not their denies", async () => {
  const permissions = { allow: ["Bash(make *)"], disableBypassPermissionsMode: "disable" };
  const extensions = [layer({ source: "managed", permissions, settings: { allowManagedPermissionRulesOnly: true } })];
  const own = { allow: ["Bash(npm *)"], deny: ["Bash(make deploy)"] };
  const { bash } = judgeIn({ extensions, permissions: own, permissionMode: "bypassPermissions" });
  expect([await bash("make"), await bash("npm ci"), await bash("make deploy")]).toEqual(["allow", "ask", "deny"]);
});

test("PERM-6: unlisted and denied tools are neither offered nor run, in any mode", async () => {
  for (const permissionMode of ["default", "plan", "bypassPermissions", "auto"]) {
    const cwd = tempFolder();
    const script = [
      together(callsTool("Write", { file_path: "a", content: "" }), callsTool("Glob", { pattern: "*" })),
      says("No"),
    ];
    const tools = codingTools({ only: ["Read", "Glob"] });
    const { agent, model } = scriptedAgent(script, { cwd, tools, permissionMode, permissions: { deny: ["Glob"] } });
    await agent.run("Go");
    expect(model.requests[0].tools.map(({ name }) => name)).toEqual(["Read", "ReadResult"]);
    expect(resultsIn(model.requests[1]).map((result) => result.is_error)).toEqual([true, true]);
    expect(readdirSync(cwd)).toEqual([]);

    const bare = scriptedAgent([says("Hi")], { permissionMode });
    await bare.agent.run("Go");
    expect(bare.model.requests[0].tools).toEqual([]);
  }
});

test("a Read deny in a settings file keeps only that file out of the instructions", async () => {
  const cwd = tempFolder({
    ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(private.md)"] } }),
    "CLAUDE.md": "@public.md and @private.md",
    "public.md": "Use tabs",
    "private.md": "The code is 4711",
  });
  const { agent, model } = scriptedAgent([says("Hi")], { cwd, settingSources: ["project"], trustProject: true });
  await agent.run("Go");
  expect(JSON.stringify(model.requests[0])).toContain("Use tabs");
  expect(JSON.stringify(model.requests[0])).not.toContain("4711");
});
