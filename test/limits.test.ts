import { createAgent } from "halyard";
import { readFrontmatter } from "halyard/project";
import { describe, expect, test } from "vitest";
import { coversHost } from "../packages/coding/src/sandbox/domains.js";
import { analyzeCommand } from "../packages/coding/src/shell-analysis/index.js";
import { refusalOf } from "../packages/mcp/src/server-policy.js";
import { checkPatterns, pathMatcher } from "../packages/project/src/paths.js";
import { nested } from "./support/fuzzing.js";
import { judgeIn } from "./support/judging.js";
import { inProcess, mcpAgent, serve, serverWith } from "./support/mcp.js";

describe("a reply", () => {
  async function runOn(...events) {
    async function* callModel() {
      yield* events.flat();
      yield { type: "message_stop" };
    }
    await using agent = createAgent({ retry: { maxAttempts: 1 }, deps: { callModel } });
    const session = agent.session();
    return await session.run("Hi").then(
      () => session.messages(),
      ({ code, message }) => `${code}: ${message}`,
    );
  }
  const whole = (message) => ({ type: "message_start", message });
  const text = { type: "text", text: "a" };

  test("may have 10,000 blocks", async () => {
    expect((await runOn(whole({ content: Array(10_000).fill(text) })))[1].content).toHaveLength(10_000);
    expect(await runOn(whole({ content: Array(10_001).fill(text) }))).toMatch(/^invalid_response.*10000 blocks/);
  });

  test("is measured also where its text comes whole", async () => {
    const content = Array(65).fill({ type: "text", text: "a".repeat(2 ** 20) });
    expect(await runOn(whole({ content }))).toMatch(/^invalid_response.*over 67108864 characters/);
  });

  test("is refused if it is nested too deeply, or counts its tokens in text", async () => {
    const deep = JSON.parse(nested(200));
    expect(await runOn(whole({ content: [{ ...text, citations: deep }] }))).toMatch(/^invalid_response.*100 levels/);
    expect(await runOn(whole({ content: [text], usage: { input_tokens: "many" } }))).toMatch(/^stream_broken.*usage/);
  });

  test.each([
    [200, "invalid_response"],
    [500, "server_error"],
  ])("with status %i and a body that never ends fails with %s", async (status, code) => {
    const spaces = Buffer.alloc(2 ** 20, " ");
    const endless = () => new ReadableStream({ pull: (controller) => controller.enqueue(spaces) });
    const { origin } = await serve(() => new Response(endless(), { status }));
    await using agent = createAgent({ anthropic: { baseURL: origin, apiKey: "mock" }, retry: { maxAttempts: 1 } });
    await expect(agent.run("Hi")).rejects.toMatchObject({ code });
  });

  test("keeps any number of citations in order", async () => {
    const citations = Array.from({ length: 50_000 }, (_, at) => ({ at }));
    const [, reply] = await runOn(
      { type: "content_block_start", index: 0, content_block: { ...text, citations: citations.slice(0, 1) } },
      citations
        .slice(1)
        .map((citation) => ({ type: "content_block_delta", index: 0, delta: { type: "citations_delta", citation } })),
      { type: "content_block_stop", index: 0 },
    );
    expect(JSON.stringify(reply.content[0].citations)).toBe(JSON.stringify(citations));
  });
});

test.each(["- ", "? "])("frontmatter nested with thousands of %j is not read as YAML, and the rest is", (level) => {
  const { fields } = readFrontmatter(`---\nname: deep\nlist:\n ${level.repeat(20_000)}x\n---\n`);
  expect(fields.name).toBe("deep");
  expect(typeof fields.list?.[0]).not.toBe("object");
});

test("a command that is too long or too deep is not understood", () => {
  const unclear = (command) => analyzeCommand(command, { directory: "/work", home: "/home" }).unclear;
  expect(unclear(`echo ${"a".repeat(131_067)}`)).toBeUndefined();
  expect(unclear(`echo ${"a".repeat(131_068)}`)).toBe("it is over 131072 characters long");
  expect(unclear(`echo $((${"1+".repeat(400)}1))`)).toBeUndefined();
  expect(unclear(`echo $((${"1+".repeat(600)}1))`)).toBe("it is nested too deeply");
});

describe("patterns", () => {
  const starry = `${"*a".repeat(20)}*b`;
  const long = "a".repeat(60);

  test("for hosts and addresses may hold any number of wildcards", async () => {
    const { verdict } = judgeIn({ permissions: { deny: [`WebFetch(domain:${starry}.test)`] } });
    expect(await verdict("WebFetch", { url: `https://${long}.test` })).toBe("ask");
    expect(await verdict("WebFetch", { url: `https://${long}b.test` })).toBe("deny");
    expect([long, `${long}b`].map((host) => coversHost(starry, host))).toEqual([false, true]);
    const layers = [{ source: "user", settings: { deniedMcpServers: [{ serverUrl: `https://a.test/${starry}` }] } }];
    expect(refusalOf([], { url: `https://a.test/${long}` }, layers)).toBeUndefined();
    expect(refusalOf([], { url: `https://a.test/${long}b` }, layers)).toContain("lists it");
  });

  test("in a rule may hold three globstars", () => {
    expect(() => createAgent({ permissions: { deny: ["Read(**/a/**/a/**/a/**/b)"] } })).toThrow("more than 3 `**`");
  });

  test("in a rule are not matched against a path that is too deep, which is then never allowed", async () => {
    for (const permissionMode of ["default", "bypassPermissions"]) {
      const { read, bash } = judgeIn({ permissionMode, permissions: { deny: ["Read(**/a/**/a/**/b)", "Read(.env)"] } });
      expect(await read(`${"a/".repeat(80)}b`)).toBe("deny");
      expect(await read(`${"a/".repeat(80)}c`)).toBe("allow");
      expect(await read(`${"a/".repeat(1900)}b`)).toBe("ask");
      expect(await bash(`cat ${"a/".repeat(1900)}b`)).toBe("ask");
      expect(await read(`${"./".repeat(200)}.env`)).toBe("deny");
    }
  });

  test("in `paths` are globs and not regular expressions", () => {
    expect(pathMatcher(["(a+)+b"], "/work")(`/work/${long}`)).toBe(false);
    const inShop = pathMatcher(["app/(shop)/**/*.{ts,c++}"], "/work");
    const paths = ["app/(shop)/a.ts", "app/(shop)/a/b.c++", "app/shop/a.ts"];
    expect(paths.map((path) => inShop(`/work/${path}`))).toEqual([true, true, false]);
    expect(() => checkPatterns(["{a,a}".repeat(8)])).not.toThrow();
    expect(() => checkPatterns(["{a,a}".repeat(9)])).toThrow("256 combinations");
  });

  test("in an MCP server's schema are shown to the model, and left to the server to check", async () => {
    const inputSchema = { type: "object", properties: { code: { type: "string", pattern: "^(a+)+$" } } };
    const { call, model } = mcpAgent({ srv: inProcess(serverWith([{ name: "find", inputSchema }])) });
    expect((await call("mcp__srv__find", { code: `${long}!` })).text).toContain(`"code":"${long}!"`);
    expect(model.requests[0].tools.find(({ name }) => name === "mcp__srv__find").input_schema).toEqual(inputSchema);
  });
});
