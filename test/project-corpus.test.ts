// Real public files. They are only ever inspected, never run, so none of their commands or servers starts.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ProjectReader, readFrontmatter } from "halyard/project";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { sharedData } from "./support/index.js";
import { projectAgent } from "./support/project.js";

const samples = (kind: string) =>
  sharedData
    ? readdirSync(join(sharedData, "corpus", kind)).map((name) => {
        const bytes = readFileSync(join(sharedData, "corpus", kind, name));
        return { name, bytes, text: new TextDecoder().decode(bytes).replaceAll("\r\n", "\n") };
      })
    : [];

const inspect = (files, options = {}) => projectAgent(files, options).agent.inspect();
const jsonIn = (text) => JSON.parse(text.replace(/,(\s*\n\s*[\]}])/g, "$1"));

/** What the author meant, found without the product: strict YAML if it parses, and else each line's text. */
function meant(text) {
  const header = /^\s*(?:<!--.*?-->\s*)?---\n(.*?)\n---/s.exec(text)?.[1] ?? "";
  const lines = Object.fromEntries(
    [...header.matchAll(/^([\w-]+): (.*)$/gm)].map(([, key, value]) => [key, value.trim()]),
  );
  try {
    const fields = parse(header) ?? {};
    return Array.isArray(fields["argument-hint"]) ? { ...fields, "argument-hint": lines["argument-hint"] } : fields;
  } catch {
    return lines;
  }
}

const listed = (value) => (typeof value === "string" ? value.split(/\s*,\s*/) : value);

describe.skipIf(!sharedData)("the corpus", () => {
  test.each(samples("agents"))("agent $name", async ({ bytes, text }) => {
    const { agents, diagnostics } = await inspect({ "repo/.claude/agents/a.md": bytes });
    const { name, description, tools, allowedTools, disallowedTools, ...rest } = meant(text);
    if (name === undefined) {
      expect([agents, diagnostics.length]).toEqual([[], 1]);
      return;
    }
    const [agent] = agents;
    expect(diagnostics).toEqual([]);
    expect(agent).toMatchObject({ name, description: description.trim() });
    expect(agent.tools).toEqual(tools === "*" ? undefined : listed(tools ?? allowedTools));
    expect(agent.disallowedTools).toEqual(listed(disallowedTools));
    for (const key of ["model", "color", "maxTurns", "memory", "permissionMode", "skills", "hooks"]) {
      expect(agent[key]).toEqual(rest[key]);
    }
    expect(text.trimEnd().endsWith(`\n${agent.prompt}`)).toBe(true);
  });

  test.each([
    ...samples("skills").map((sample) => ({ ...sample, kind: "skills", path: "skills/s/SKILL.md" })),
    ...samples("commands").map((sample) => ({ ...sample, kind: "commands", path: "commands/s.md" })),
  ])("$kind $name", async ({ bytes, text, kind, path }) => {
    const found = await inspect({ [`repo/.claude/${path}`]: bytes });
    const [skill] = found[kind];
    const fields = meant(text);
    expect(found.diagnostics).toEqual([]);
    expect(skill.name).toBe((kind === "skills" && fields.name) || "s");
    if (fields.description) expect(skill.description.split("\n\nThis")[0].trim()).toBe(fields.description.trim());
    else expect(skill.body).toContain(skill.description);
    expect(skill.allowedTools).toEqual(listed(fields["allowed-tools"] ?? fields.allowed_tools));
    expect(skill.argumentHint).toBe(fields["argument-hint"]);
    expect(skill.disableModelInvocation).toBe(fields["disable-model-invocation"] ?? false);
    expect(skill.userInvocable).toBe(fields["user-invocable"] ?? true);
    for (const key of ["model", "effort", "agent", "hooks", "metadata", "license", "compatibility"]) {
      expect(skill[key]).toEqual(fields[key]);
    }
    expect(text.trimEnd().endsWith(skill.body)).toBe(true);
    expect(skill.body).not.toMatch(/^---/);
  });

  test.each(samples("rules"))("rule $name", async ({ bytes, text }) => {
    const { instructions, diagnostics } = await inspect({ "repo/.claude/rules/a.md": bytes });
    expect(diagnostics).toEqual([]);
    expect(instructions.map(({ paths }) => paths)).toEqual([listed(meant(text).paths)]);
  });

  test.each(samples("instructions"))("instructions $name", async ({ name, bytes, text }) => {
    const imports = [...text.matchAll(/(?:^|See )@(\S+\.md)$/gm)].map(([, path]) => path);
    const { instructions, diagnostics } = await inspect({
      [name.includes("agentsmd") ? "repo/AGENTS.md" : "repo/CLAUDE.md"]: bytes,
      ...Object.fromEntries(imports.map((path) => [`repo/${path}`, path])),
    });
    expect(diagnostics).toEqual([]);
    expect(instructions.map((one) => one.text)).toEqual([text.replace(/^<!--.*?-->\n?/gms, "").trim(), ...imports]);
  });

  test.each(samples("memory"))("memory $name", ({ text }) => {
    const { fields, unreadable } = readFrontmatter(text);
    expect([fields.name, fields.description, unreadable]).toEqual([meant(text).name, meant(text).description, []]);
    expect(fields.metadata?.type).toBe(/^ {2}type: (\w+)/m.exec(text)?.[1]);
  });

  test.each(samples("settings"))("settings $name", async ({ bytes, text }) => {
    const { agent, cwd, top } = projectAgent({ "repo/.claude/settings.json": bytes });
    const written = jsonIn(text);
    expect((await agent.inspect()).settings.map(({ values }) => values)).toEqual([written]);
    for (const isTrusted of [false, true]) {
      const roots = { managed: top, home: top, user: top, ceiling: top };
      const request = { cwd, sources: ["project"], isTrusted, roots, skillFolders: [], pluginFolders: [] };
      const [{ permissions, hooks }] = new ProjectReader().read(request).layers;
      expect([permissions?.deny, permissions?.ask]).toEqual([written.permissions?.deny, written.permissions?.ask]);
      expect([permissions?.allow, hooks]).toEqual(
        isTrusted ? [written.permissions?.allow, written.hooks] : [undefined, undefined],
      );
    }
  });

  test.each(samples("mcp"))("servers $name", async ({ bytes, text }) => {
    const written = jsonIn(text).mcpServers ?? jsonIn(text);
    const { mcpServers } = await inspect({ "repo/.mcp.json": bytes });
    expect(mcpServers).toMatchObject(
      Object.entries(written).map(([name, config]) => ({ ...config, name, isEnabled: false })),
    );
  });

  test.each(samples("plugins"))("plugin $name", ({ name, bytes, text }) => {
    const written = jsonIn(text);
    const kind = /(\w+)\.json$/.exec(name)[1];
    const path = {
      manifest: ".claude-plugin/plugin.json",
      marketplace: ".claude-plugin/marketplace.json",
      hooks: "hooks/hooks.json",
    }[kind];
    const routes = ["skills", "commands", "agents"].flatMap((key) =>
      [written[key] ?? []].flat().map((route) => ({ key, route })),
    );
    const parts = routes.map(({ key, route }, at) => [
      join("kit", route.endsWith(".md") ? route : join(route, key === "skills" ? "SKILL.md" : `${at}.md`)),
      "Text",
    ]);
    const { cwd, top } = projectAgent({ [`kit/${path}`]: bytes, ...Object.fromEntries(parts) });
    const roots = { managed: top, home: top, user: top, ceiling: top };
    const request = { cwd, sources: [], isTrusted: false, roots, skillFolders: [], pluginFolders: [join(top, "kit")] };
    const { found, layers, diagnostics } = new ProjectReader().read(request);
    expect(diagnostics).toEqual([]);
    expect(found.plugins.map((plugin) => plugin.name)).toEqual(
      (written.plugins ?? [written]).map((one) => one.name ?? "kit"),
    );
    expect(layers.map(({ hooks }) => hooks)).toEqual(kind === "hooks" ? [written.hooks] : []);
    expect([...found.skills, ...found.commands, ...found.agents]).toHaveLength(parts.length);
  });
});
