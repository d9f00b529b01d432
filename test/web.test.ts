import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { codingTools, isPublicAddress } from "halyard/coding";
import { callsTool, says, testTool, together } from "halyard/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { resultsIn, scriptedAgent } from "./support/index.js";

test.each([
  ...["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1", "224.0.0.1"],
  ...[
    "::1",
    "::",
    "fe80::1",
    "fd00::1",
    "::ffff:10.0.0.1",
    "::7f00:1",
    "64:ff9b::a00:1",
    "2002:a00:1::",
    "not an address",
  ],
])("%s is not a public address", (address) => expect(isPublicAddress(address)).toBe(false));

test.each(["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"])("%s is one", (address) =>
  expect(isPublicAddress(address)).toBe(true),
);

describe("WebFetch", () => {
  /** A server on loopback, which every name resolves to. */
  async function site(routes, web = { allowAddress: (_, hostname) => hostname === "site.test" }) {
    const server = createServer((request, response) => routes[request.url](response));
    const connected = vi.fn();
    await once(server.on("connection", connected).listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    const { port } = server.address();
    const [tool] = codingTools({ only: ["WebFetch"], web: { resolve: async () => ["127.0.0.1"], ...web } });
    const get = (path, { host = "site.test", ...input } = {}) =>
      testTool(tool, { url: `http://${host}:${port}${path}`, ...input });
    return { get, connected, tool };
  }
  const answer =
    (body, headers, status = 200) =>
    (response) =>
      response.writeHead(status, headers).end(body);
  const html = { "content-type": "text/html; charset=iso-8859-1" };

  test("asks, and gives HTML as Markdown in its stated encoding", async () => {
    const page = Buffer.from('<script>x()</script><h1>Caf\xe9</h1><p>See <a href="/menu">the menu</a>.</p>', "latin1");
    const { get } = await site({ "/": answer(page, html) });
    expect(await get("/")).toMatchObject({
      asked: true,
      text: "# Café\n\nSee [the menu](/menu).",
      data: { code: 200 },
    });
  });

  test("by default it refuses loopback without connecting, whether named or written as an address", async () => {
    const { get, connected } = await site({}, {});
    for (const host of ["site.test", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
      expect(await get("/", { host })).toMatchObject({
        isError: true,
        text: expect.stringContaining("not a public address"),
      });
    }
    expect(connected).not.toHaveBeenCalled();
  });

  test("the address is checked again after a redirect", async () => {
    const allowAddress = vi.fn().mockReturnValueOnce(true).mockReturnValue(false);
    const inner = vi.fn(answer("secret"));
    const { get } = await site(
      { "/": answer("", { location: "/inner", connection: "close" }, 302), "/inner": inner },
      { allowAddress },
    );
    expect((await get("/")).text).toContain("not a public address");
    expect(inner).not.toHaveBeenCalled();
  });

  test("a redirect is followed on the site, handed back if it leaves, and cannot loop", async () => {
    const to = (location) => answer("", { location }, 301);
    const { get } = await site({
      "/old": to("/new"),
      "/new": answer("Here"),
      "/away": to("http://other.test/x"),
      "/loop": to("/loop"),
    });
    expect((await get("/old")).text).toBe("Here");
    expect((await get("/away")).text).toMatch(/another site.*http:\/\/other.test\/x$/);
    expect((await get("/loop")).text).toContain("more than 10 times");
  });

  test("size, nesting and time are bounded, and long text is paged", async () => {
    const { get } = await site({
      "/bomb": answer(gzipSync(Buffer.alloc(50e6)), { "content-encoding": "gzip" }),
      "/deep": answer(`${"<div>".repeat(50_000)}x${"</div>".repeat(50_000)}`, html),
      "/unclosed": answer(`<tr><td>cell</td></tr>${"<div>".repeat(50_000)}x`, html),
      "/quoted": answer(`${"<blockquote>".repeat(21)}x`, html),
      "/long": answer(`${"a".repeat(40_000)}rest`),
      "/zip": answer("PK", { "content-type": "application/zip" }),
      "/gone": answer("No such page", {}, 404),
    });
    expect((await get("/bomb")).text).toContain("larger than");
    expect((await get("/deep")).text).toBe("x");
    expect((await get("/unclosed")).text).toMatch(/cell.*x$/s);
    expect((await get("/quoted")).text).toContain("nested more than 20 deep");
    expect((await get("/long")).text).toMatch(/4 more characters. Fetch again with offset 40000/);
    expect((await get("/long", { offset: 40_000 })).text).toBe("rest");
    expect((await get("/zip")).text).toContain("application/zip");
    expect(await get("/gone")).toMatchObject({ isError: true, text: "The server answered 404.\n\nNo such page" });

    const slow = await site({ "/": (response) => response.write("a") }, { allowAddress: () => true, timeoutMs: 50 });
    expect((await slow.get("/")).text).toContain("longer than 50 ms");
  });

  test.each(["file:///etc/hostname", "site.test/page", "http://user:secret@site.test/"])(
    "%s is refused unasked",
    async (url) => {
      expect(await testTool((await site({})).tool, { url })).toMatchObject({ isError: true, asked: false });
    },
  );
});

describe("WebSearch", () => {
  const tools = codingTools({ only: ["WebSearch"] });
  const call = callsTool("WebSearch", { query: "tides", allowed_domains: ["tides.example"] });

  test("runs the server tool in a side request, which is billed to the run", async () => {
    const found = [{ type: "web_search_result", url: "https://tides.example/a", title: "Tides" }];
    const { agent, model } = scriptedAgent(
      [
        call,
        { content: [{ type: "server_tool_use", id: "s1", name: "web_search", input: {} }], stopReason: "pause_turn" },
        together(
          { content: [{ type: "web_search_tool_result", tool_use_id: "s1", content: found }] },
          says("High at 2."),
          {
            usage: { server_tool_use: { web_search_requests: 1 } },
          },
        ),
        says("Done"),
      ],
      { tools, permissionMode: "bypassPermissions" },
    );
    const { costBreakdown } = await agent.run("Go");
    expect(model.requests[1]).toMatchObject({
      purpose: "web_search",
      tools: [{ name: "web_search", allowed_domains: ["tides.example"] }],
    });
    expect(resultsIn(model.requests[3])[0].content).toBe("High at 2.\n\nSources:\n- Tides: https://tides.example/a");
    expect(costBreakdown.web_search).toBeGreaterThan(0.01);
  });

  test("searches nothing until it is approved", async () => {
    const { agent, model } = scriptedAgent([call], { tools });
    expect((await agent.run("Go")).status).toBe("paused");
    expect(model.requests).toHaveLength(1);
  });
});
