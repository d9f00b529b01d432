import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, test, vi } from "vitest";
import { tempFolder } from "./support/index.js";
import { mcpAgent, serve, serverWith, text } from "./support/mcp.js";

vi.setConfig({ testTimeout: 60_000 });

/** An MCP server whose tool tells who called, and an authorization server whose refresh tokens work once. */
async function protectedServer() {
  const [accessTokens, refreshTokens, codes] = [new Map(), new Map(), new Map()];
  const headersAtIssuer = [];
  const take = (map, key) => [map.get(key), map.delete(key)][0];
  const { origin: issuer } = await serve(async (request) => {
    headersAtIssuer.push(...request.headers.keys());
    const { pathname } = new URL(request.url);
    if (pathname === "/register")
      return Response.json({ ...(await request.json()), client_id: "client" }, { status: 201 });
    if (pathname !== "/token") {
      const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` };
      const methods = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return Response.json({ issuer, ...endpoints, ...methods, registration_endpoint: `${issuer}/register` });
    }
    const form = Object.fromEntries(new URLSearchParams(await request.text()));
    const challenge = createHash("sha256")
      .update(form.code_verifier ?? "")
      .digest("base64url");
    const isService = request.headers.get("authorization") === `Basic ${btoa("service:secret")}`;
    const user = isService ? "service" : (take(refreshTokens, form.refresh_token) ?? take(codes, challenge));
    if (!user) return Response.json({ error: "invalid_grant" }, { status: 400 });
    const tokens = { token_type: "Bearer", access_token: crypto.randomUUID(), refresh_token: crypto.randomUUID() };
    accessTokens.set(`Bearer ${tokens.access_token}`, user);
    refreshTokens.set(tokens.refresh_token, user);
    return Response.json(tokens);
  });
  const { origin: url } = await serve((request) => {
    if (request.url.includes("well-known")) return Response.json({ resource: url, authorization_servers: [issuer] });
    const user = accessTokens.get(request.headers.get("authorization"));
    if (!user) return new Response(null, { status: 401, headers: { "www-authenticate": "Bearer" } });
    return createMcpHandler(() => serverWith(["whoami"], () => text(user))).fetch(request);
  });
  const authorize = vi.fn(({ tenant, url, redirectUrl }) => {
    const query = new URL(url).searchParams;
    codes.set(query.get("code_challenge"), `user of ${tenant}`);
    return `${redirectUrl}?code=granted&state=${query.get("state")}`;
  });
  return { entry: { type: "http", url }, authorize, accessTokens, refreshTokens, headersAtIssuer };
}

describe("OAuth", () => {
  test("each tenant signs in once, and its tokens outlive the agent in the host's store", async () => {
    const { entry, authorize, headersAtIssuer } = await protectedServer();
    const mcp = { oauth: { authorize, credentials: new Map() } };
    const boot = () => mcpAgent({ crm: { ...entry, headers: { "X-Key": "for the server only" } } }, { mcp });
    for (const { agent, call } of [boot(), boot()]) {
      for (const tenant of ["a", "b"]) {
        expect((await call("mcp__crm__whoami", {}, agent.session({ tenant }))).text).toBe(`user of ${tenant}`);
      }
    }
    expect(authorize).toHaveBeenCalledTimes(2);
    expect(headersAtIssuer).not.toContain("x-key");
  });

  test("parallel calls refresh an expired token, and sign in again only once the refresh token is void", async () => {
    const { entry, authorize, accessTokens, refreshTokens } = await protectedServer();
    const { call } = mcpAgent({ crm: entry }, { mcp: { oauth: { authorize } } });
    const threeCalls = () => Promise.all([1, 2, 3].map(async () => (await call("mcp__crm__whoami")).text));
    await threeCalls();
    accessTokens.clear();
    expect(await threeCalls()).toEqual(Array(3).fill("user of "));
    expect(authorize).toHaveBeenCalledTimes(1);

    accessTokens.clear();
    refreshTokens.clear();
    expect((await call("mcp__crm__whoami")).text).toBe("user of ");
    expect(authorize).toHaveBeenCalledTimes(2);
  });

  test("a client signs in as itself, with no person", async () => {
    const oauth = { grant: "client_credentials", clientId: "service", clientSecret: "secret" };
    const { call } = mcpAgent({ crm: { ...(await protectedServer()).entry, oauth } });
    expect((await call("mcp__crm__whoami")).text).toBe("service");
  });

  test.each([
    ["there is no way to sign in", undefined, "mcp.oauth.authorize"],
    ["the answer is for another sign-in", ({ redirectUrl }) => `${redirectUrl}?code=x&state=other`, "`state` differs"],
  ])("the run goes on with a warning when %s", async (_name, authorize, expected) => {
    const { agent, warnings } = mcpAgent({ crm: (await protectedServer()).entry }, { mcp: { oauth: { authorize } } });
    expect((await agent.run("Hi")).status).toBe("completed");
    expect(warnings()).toEqual([expect.stringContaining(expected)]);
  });
});

describe("headersHelper", () => {
  test("runs again when its token is refused", async () => {
    const { entry, accessTokens } = await protectedServer();
    const cwd = tempFolder();
    const headersHelper = `echo $CLAUDE_CODE_MCP_SERVER_NAME >> runs; echo "{\\"Authorization\\": \\"Bearer $(grep -c . runs)\\"}"`;
    const { call } = mcpAgent({ crm: { ...entry, headers: { authorization: "stale" }, headersHelper } }, { cwd });
    accessTokens.set("Bearer 1", "first").set("Bearer 2", "second");
    expect((await call("mcp__crm__whoami")).text).toBe("first");
    accessTokens.delete("Bearer 1");
    expect((await call("mcp__crm__whoami")).text).toBe("second");
    expect(readFileSync(join(cwd, "runs"), "utf8")).toBe("crm\ncrm\n");
  });

  test.each([
    ["echo s3cret", "did not print a JSON object"],
    ["exit 2", "exited with code 2"],
    ["yes s3cret", "more than 64 KiB"],
    [`printf '%s' '{"X-Key": "s3cret\\nX-Other: 1"}'`, "HTTP does not allow"],
  ])("`%s` is reported without its output", async (headersHelper, expected) => {
    const { agent, warnings } = mcpAgent({ crm: { ...(await protectedServer()).entry, headersHelper } });
    await agent.run("Hi");
    expect(warnings()).toEqual([expect.stringContaining(expected)]);
    expect(warnings()[0]).not.toContain("s3cret");
  });
});
