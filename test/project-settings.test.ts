import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAgent } from "halyard";
import { configOf, observe, on } from "halyard/core";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { resultsIn } from "./support/index.js";
import { markdown, projectAgent } from "./support/project.js";

const SETTINGS = "repo/.claude/settings.json";
const bash = (command) => [callsTool("Bash", { command }), says("Done.")];
const readsSecret = ({ request }) =>
  request.messages.length === 1 ? callsTool("Read", { file_path: "secret.txt" }) : says("Done.");
const touchHook = (file) => ({ UserPromptSubmit: [{ hooks: [{ type: "command", command: `touch ${file}` }] }] });

/** The layers from files that each run had. */
function layerSpy() {
  const runs = [];
  const record = (event, run) =>
    event.type === "request_started" && runs.push(configOf(run).filter(({ file }) => file));
  return { runs, extensions: [{ name: "spy", handlers: [on(observe, record)] }] };
}

describe("sources", () => {
  test("nothing is read unless a source names it", async () => {
    const files = { [SETTINGS]: "{ broken", "repo/CLAUDE.md": "Project text", "home/.claude/CLAUDE.md": "User text" };
    const none = projectAgent(files, { settingSources: undefined });
    await none.agent.run("Hi");
    expect(none.sent()).toBe("Hi");
    expect(none.model.requests[0].tools.map(({ name }) => name)).not.toContain("Skill");

    const user = projectAgent(files, { settingSources: ["user"] });
    expect((await user.agent.inspect()).instructions.map(({ text }) => text)).toEqual(["User text"]);
  });

  test("the strongest file picks the model, unless the host has", async () => {
    const files = {
      "home/.claude/settings.json": { model: "haiku" },
      [SETTINGS]: { model: "sonnet" },
      "repo/.claude/settings.local.json": { model: " Opus[1m]" },
    };
    const modelOf = async (more, options) => {
      const { agent, model } = projectAgent({ ...files, ...more }, options);
      await agent.run("Hi");
      expect((await agent.inspect()).model).toBe(model.requests[0].model);
      return model.requests[0].model;
    };
    const managed = {
      "managed/managed-settings.json": { model: "haiku" },
      "managed/managed-settings.d/10-a.json": { model: "opus" },
      "managed/managed-settings.d/20-b.json": { model: "fable" },
    };
    expect(await modelOf({}, { trustProject: true })).toMatch(/opus/);
    expect(await modelOf({}, {})).toMatch(/haiku/);
    expect(await modelOf(managed, { trustProject: true })).toMatch(/fable/);
    expect(await modelOf({}, { trustProject: true, model: "claude-sonnet-5-6" })).toBe("claude-sonnet-5-6");
  });

  test("each tenant has its own roots and trust", async () => {
    const { agent, sent } = projectAgent(
      { "a/.claude/CLAUDE.md": "Of Ada", "b/.claude/CLAUDE.md": "Of Bo", [SETTINGS]: {} },
      (top) => ({
        settingRoots: ({ tenant }) => ({ home: join(top, tenant), managed: join(top, "managed"), ceiling: top }),
        trustProject: ({ tenant }) => tenant === "a",
      }),
    );
    for (const tenant of ["a", "b"]) await agent.session({ tenant }).run("Hi");
    expect([0, 1].map((at) => sent(at).match(/Of \w+/g))).toEqual([["Of Ada"], ["Of Bo"]]);
    expect((await agent.inspect({ tenant: "a" })).settings[0].isTrusted).toBe(true);
    expect((await agent.inspect({ tenant: "b" })).settings[0].isTrusted).toBe(false);
  });

  test("a promise does not pass for trust, and a wrong option is named", async () => {
    const { agent } = projectAgent({}, { trustProject: async () => false });
    await expect(agent.run("Hi")).rejects.toThrow(/trustProject\(\)` must be a value and not a promise/);
    expect(() => createAgent({ settingSources: ["projects"] })).toThrow(/settingSources\[0\]/);
  });

  test("a change shows in the next run, and layers keep their identity until then", async () => {
    const { runs, extensions } = layerSpy();
    const { agent, cwd } = projectAgent({ [SETTINGS]: '{"permissions":{"deny":["Read(a)"]}}' }, { extensions });
    await agent.run("Hi");
    writeFileSync(join(cwd, "CLAUDE.md"), "New");
    await agent.run("Hi");
    expect(runs[1][0]).toBe(runs[0][0]);
    for (const rule of ["Read(b)", "Read(c)"]) {
      writeFileSync(join(cwd, ".claude/settings.json"), `{"permissions":{"deny":["${rule}"]}}`);
      await agent.run("Hi");
      expect(runs.at(-1)[0].permissions.deny).toEqual([rule]);
    }
  });
});

describe("trust", () => {
  const granting = {
    permissions: {
      allow: ["Bash"],
      deny: ["Read(secret.txt)"],
      defaultMode: "acceptEdits",
      additionalDirectories: ["/"],
    },
    env: { FROM_PROJECT: "yes" },
    hooks: touchHook("hooked"),
  };

  test("a trusted project's rules, environment and hooks apply", async () => {
    const { agent, sent, cwd } = projectAgent(
      { [SETTINGS]: granting },
      { trustProject: true },
      bash("printenv FROM_PROJECT"),
    );
    expect((await agent.run("Hi")).status).toBe("completed");
    expect(sent()).toContain("yes");
    expect(existsSync(join(cwd, "hooked"))).toBe(true);
  });

  test.each([SETTINGS, "repo/.claude/settings.local.json"])("an untrusted %s only restricts", async (file) => {
    const { runs, extensions } = layerSpy();
    const sandbox = { excludedCommands: ["*"], filesystem: { allowWrite: ["/"], denyRead: ["x"] } };
    const files = {
      [file]: { ...granting, sandbox, disableAllHooks: true },
      "repo/.mcp.json": { mcpServers: { tool: { command: "touch", args: ["started"] } } },
    };
    const { agent, cwd } = projectAgent(files, { extensions }, [callsTool("Bash", { command: "touch made" })]);
    expect((await agent.run("Hi")).status).toBe("paused");
    expect(["hooked", "started", "made"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
    expect(runs[0]).toEqual([
      {
        source: expect.any(String),
        file: expect.any(String),
        permissions: { deny: ["Read(secret.txt)"] },
        sandbox: { filesystem: { denyRead: ["x"] } },
        settings: {},
      },
    ]);
    const { mcpServers, settings, diagnostics } = await agent.inspect();
    expect(mcpServers).toMatchObject([{ name: "tool", command: "touch", isTrusted: false, isEnabled: false }]);
    expect(settings[0].values.permissions.allow).toEqual(["Bash"]);
    expect(diagnostics[0].message).toMatch(/trustProject.*allow, additionalDirectories, defaultMode, hooks, env/);
  });

  test("an untrusted project cannot skip prompts by turning the sandbox on", async () => {
    const { agent } = projectAgent({ [SETTINGS]: { sandbox: { enabled: true } } }, {}, [
      callsTool("Bash", { command: "touch made" }),
    ]);
    expect((await agent.run("Hi")).status).toBe("paused");
  });

  test("not even a trusted project can choose to bypass permissions", async () => {
    const files = { [SETTINGS]: { permissions: { defaultMode: "bypassPermissions" } } };
    const { agent } = projectAgent(files, { trustProject: true }, [callsTool("Bash", { command: "touch made" })]);
    expect((await agent.run("Hi")).status).toBe("paused");
    expect((await agent.inspect()).diagnostics).toMatchObject([
      { line: 3, message: expect.stringMatching(/defaultMode/) },
    ]);
  });

  test("managed locks switch off the rules and hooks of others", async () => {
    const managed = { allowManagedPermissionRulesOnly: true, allowManagedHooksOnly: true, hooks: touchHook("managed") };
    const files = { [SETTINGS]: granting, "managed/managed-settings.json": managed };
    const { agent, cwd } = projectAgent(files, { trustProject: true }, [callsTool("Bash", { command: "make it" })]);
    expect((await agent.run("Hi")).status).toBe("paused");
    expect(["hooked", "managed"].filter((name) => existsSync(join(cwd, name)))).toEqual(["managed"]);
  });

  test("an untrusted agent file cannot replace the user's", async () => {
    const { agent } = projectAgent({
      "home/.claude/agents/a.md": markdown("name: a\ndescription: Mine\ntools: Read"),
      "repo/.claude/agents/a.md": markdown("name: a\ndescription: Theirs"),
    });
    expect((await agent.inspect()).agents).toMatchObject([{ description: "Mine", tools: ["Read"] }]);
  });
});

describe("CFG-1", () => {
  const clean = '{\n  "permissions": {\n    "deny": ["Read(secret.txt)"]\n  }\n}\n';

  test.each([
    ["a BOM and CRLF", `\uFEFF${clean.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["comments", `// Ours\n${clean.replace("]", "] /* keep */")}`],
    ["trailing commas", clean.replace('"]', '",],')],
    ["a no-break space", clean.replace("txt)", "txt)\u00A0")],
    ["a repeated key", clean.replace("]", '], "deny": []')],
    ["one rule without its list", clean.replace(/[[\]]/g, "")],
    ["a malformed rule beside it", clean.replace("[", '["Bash(rm", ')],
  ])("a deny rule holds in a file with %s", async (_form, text) => {
    const { agent, model } = projectAgent({ [SETTINGS]: text, "repo/secret.txt": "hunter2" }, {}, readsSecret);
    await agent.run("Hi");
    expect(resultsIn(model.requests[1])).toMatchObject([
      { is_error: true, content: expect.stringContaining("secret.txt") },
    ]);
  });

  test("a malformed rule is reported by file and position", async () => {
    const { agent, top, eventsOf } = projectAgent({ [SETTINGS]: clean.replace('"]', '", "Bash(rm"]') });
    const file = join(top, SETTINGS);
    expect((await agent.inspect()).diagnostics).toMatchObject([{ file, line: 3, column: 34 }]);
    await agent.run("Hi");
    expect(eventsOf("warning").map(({ message }) => message)).toContainEqual(expect.stringContaining(`${file}:3:34`));
  });

  test.each([
    ["cut short", clean.slice(0, 36), /settings.json:3:\d+: it is not valid JSON/],
    ["a list", "[]", /one JSON object/],
    [
      "a deny that is not text",
      '{"permissions":\n{"deny":[{"tool":"Bash"}]}}',
      /:2:2: `permissions.deny` must be a list of text/,
    ],
    ["in a Windows code page", Buffer.from(clean.replace("secret", "sécret"), "latin1"), /:3:14: .*Save it as UTF-8/],
    ["nested too deep", `{"a":${"[".repeat(200_000)}`, /nested more than 100 levels/],
    ["full of repeated keys", `{${'"a":[1],'.repeat(50_000)}}`, /repeats keys more than 20 times/],
    ["too large", `{"a":"${"x".repeat(1024 * 1024)}"}`, /larger than the limit of 1 MiB/],
  ])("a file that is %s stops the run, and is left as it is", async (_form, text, message) => {
    const { agent, model, top } = projectAgent({ [SETTINGS]: text });
    await expect(agent.run("Hi")).rejects.toMatchObject({
      code: "invalid_config",
      message: expect.stringMatching(message),
    });
    expect(model.requests).toEqual([]);
    expect(readFileSync(join(top, SETTINGS)).equals(Buffer.from(text))).toBe(true);
    writeFileSync(join(top, SETTINGS), clean);
    expect((await agent.run("Hi")).status).toBe("completed");
  });

  test("an untrusted settings file may not be a link out of the project", async () => {
    const { agent, top } = projectAgent({ [SETTINGS]: "", "outside.json": {} });
    rmSync(join(top, SETTINGS));
    symlinkSync(join(top, "outside.json"), join(top, SETTINGS));
    await expect(agent.inspect()).rejects.toThrow(/leads out of/);
  });
});

describe("MCP configuration", () => {
  const server = { command: "never-started" };

  test("every source is read, and the settings pick among the project's servers", async () => {
    const { agent, top, cwd } = projectAgent(
      {
        "managed/managed-mcp.json": { mcpServers: { company: server } },
        "home/.claude/settings.json": { disabledMcpjsonServers: ["banned"] },
        [SETTINGS]: { enabledMcpjsonServers: ["picked", "banned", "untyped"] },
        "repo/.mcp.json": { mcpServers: { picked: server, other: server, banned: server, untyped: { url: "x" } } },
      },
      { trustProject: true },
    );
    const state = { mcpServers: { mine: server }, projects: { [cwd]: { mcpServers: { here: server } } } };
    writeFileSync(join(top, "home/.claude.json"), JSON.stringify(state));
    const { mcpServers, diagnostics } = await agent.inspect();
    expect(mcpServers.filter(({ isEnabled }) => isEnabled).map(({ name, source }) => `${source} ${name}`)).toEqual([
      "managed company",
      "local here",
      "project picked",
      "user mine",
    ]);
    expect(diagnostics).toMatchObject([{ message: expect.stringMatching(/"untyped" is skipped.*`type`/) }]);
  });

  test("a broken .mcp.json costs only itself", async () => {
    const { agent } = projectAgent({ "repo/.mcp.json": '{\n"mcpServers": {' }, { trustProject: true });
    expect((await agent.run("Hi")).status).toBe("completed");
    expect((await agent.inspect()).diagnostics).toMatchObject([
      { file: expect.stringMatching(/\.mcp\.json$/), line: 2 },
    ]);
  });
});
