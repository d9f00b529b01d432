import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { createAgent } from "halyard";
import { codingTools } from "halyard/coding";
import { delegate, on } from "halyard/core";
import { callsTool, fault, says } from "halyard/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { command, deployWith, group, lastSent, prints, specific } from "./support/hooks.js";
import { isProcessAlive, resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { inProcess, serverWith, text } from "./support/mcp.js";

const asks = { checkPermissions: () => ({ behavior: "ask" }) };

describe("HOOK-1", () => {
  const broken = {
    "times out": [command("sleep 30", { timeout: 0.05 }), /timed out/],
    "is a callback that hangs": [
      { type: "callback", callback: () => new Promise(() => {}), timeout: 0.05 },
      /timed out/,
    ],
    throws: [() => Promise.reject(new Error("boom")), /boom/],
    "is missing": [command("./no-such-guard.sh"), /status 127/],
    "cannot start": [command("no-such-program", { args: [] }), /could not be started/],
    "crashes with a trace": [command("echo Traceback >&2; exit 1"), /status 1: Traceback/],
    "is killed": [command("kill -9 $$"), /SIGKILL/],
    "approves, then crashes": [command(`echo '{"decision":"approve"}'; exit 3`), /status 3/],
    "prints broken JSON": [command(`echo '{"decision": block}'`), /broken JSON/],
    "prints half of its JSON": [command(`echo '{"hookSpecificOutput": {'`), /broken JSON/],
    "prints a banner before its verdict": [command(`echo Hi; echo '{"decision":"block"}'`), /broken JSON/],
    "misspells its verdict": [prints(specific({ permissionDecision: "denied" })), /permissionDecision must be/],
    "misplaces its verdict": [prints({ permissionDecision: "deny" }), /inside hookSpecificOutput/],
    "prints without end": [command("yes"), /over 8 MiB/],
  };

  test.each(Object.entries(broken))("a guard that %s blocks, as a failure", async (_, [guard, cause]) => {
    const { ran, toolResult, decision } = await deployWith({ PreToolUse: group(guard) });
    expect(ran).toEqual([]);
    expect(toolResult.content).toMatch(/guard is broken/);
    expect(toolResult.content).toMatch(cause);
    expect(decision).toMatchObject({ behavior: "deny", source: "hook_error" });
  });

  test("a guard whose subagent fails blocks, as a failure", async () => {
    const ran = [];
    const { agent, eventsOf } = scriptedAgent([callsTool("deploy"), fault.refusal(), says("Blocked.")], {
      tools: [simpleTool("deploy", () => ran.push("deploy"))],
      hooks: { PreToolUse: group({ type: "agent", prompt: "Check" }) },
    });
    await agent.run("Deploy");
    expect(ran).toEqual([]);
    expect(eventsOf("permission_decided")).toMatchObject([{ behavior: "deny", source: "hook_error" }]);
  });

  test.each([
    ["exit 2", command("echo 'Not on Fridays' >&2; exit 2")],
    ["exit 2, whatever its JSON says", command(`echo '{"decision":"approve"}'; echo 'Not on Fridays' >&2; exit 2`)],
    ["decision", prints({ decision: "block", reason: "Not on Fridays" })],
    ["JSON and exit 1", command(`echo '{"decision":"block","reason":"Not on Fridays"}'; exit 1`)],
    [
      "JSON after a byte order mark",
      command(`printf '\\357\\273\\277{"decision":"block","reason":"Not on Fridays"}\\r\\n'`),
    ],
    ["permissionDecision", () => specific({ permissionDecision: "deny", permissionDecisionReason: "Not on Fridays" })],
  ])("a denial by %s is told as one, even in bypassPermissions", async (_, guard) => {
    const hooks = { PreToolUse: group(() => ({ decision: "approve" }), guard) };
    const { ran, toolResult, decision } = await deployWith(hooks, { permissionMode: "bypassPermissions" });
    expect(ran).toEqual([]);
    expect(toolResult.content).toBe("Permission denied. Not on Fridays");
    expect(decision.source).toBe("hook");
  });

  test.each([
    ["plain text", command("echo checked {3} files")],
    ["a silent exit 1", command("test -f nothing && exit 2")],
    ["null fields", prints({ decision: null, hookSpecificOutput: null })],
    ["nothing", () => {}],
  ])("%s is no opinion", async (_, guard) => {
    const { ran, warnings } = await deployWith({ PreToolUse: group(guard) });
    expect({ ran, warnings }).toEqual({ ran: [{ to: "prod" }], warnings: [] });
  });

  test("a guard that opts out, and an observer, only warn", async () => {
    const hooks = {
      PreToolUse: group(command("exit 3", { onFailure: "warn" })),
      PostToolUse: group(command("exit 4")),
    };
    const { toolResult, warnings } = await deployWith(hooks);
    expect(toolResult.content).toBe("deployed");
    expect(warnings).toEqual([
      expect.stringMatching(/PreToolUse.*status 3/),
      expect.stringMatching(/PostToolUse.*status 4/),
    ]);
  });

  test("broken PermissionRequest and UserPromptSubmit guards block too", async () => {
    const { ran, decision } = await deployWith(
      { PermissionRequest: group(command("exit 3")) },
      { canUseTool: () => ({ behavior: "allow" }) },
      asks,
    );
    expect([ran, decision.source]).toEqual([[], "hook_error"]);
    await expect(deployWith({ UserPromptSubmit: group(command("exit 3")) })).rejects.toMatchObject({
      code: "prompt_blocked",
      message: expect.stringMatching(/failed/),
    });
  });

  test("a timeout ends what the command started", async () => {
    const { cwd } = await deployWith({
      PreToolUse: group(command("sleep 30 & echo $! > pid; wait", { timeout: 0.5 })),
    });
    expect(isProcessAlive(Number(readFileSync(join(cwd, "pid"), "utf8")))).toBe(false);
  });
});

describe("HOOK-3", () => {
  test.each(["rsa", "ras", "sra", "sar", "ars", "asr"])(
    "in the order %s everything goes on the final input",
    async (order) => {
      const seen = { rules: [], prompt: [] };
      const hooks = {
        r: ({ tool_input }) =>
          specific({ permissionDecision: "allow", updatedInput: { to: `staging-${tool_input.to}` } }),
        s: () => {},
        a: ({ tool_input }) =>
          specific({ permissionDecision: "ask", permissionDecisionReason: `To ${tool_input.to}?` }),
      };
      const rules = {
        name: "rules",
        handlers: [{ point: "authorize", handle: ({ call }) => void seen.rules.push(call.input.to) }],
      };
      const canUseTool = (_, input, { reason }) => seen.prompt.push(input.to, reason) && { behavior: "allow" };
      const { ran } = await deployWith(
        { PreToolUse: group(...[...order].map((key) => hooks[key])) },
        { canUseTool, extensions: [rules] },
      );
      expect(ran).toEqual([{ to: "staging-prod" }]);
      expect(new Set(seen.rules)).toEqual(new Set(["staging-prod"]));
      expect(seen.prompt).toEqual(["staging-prod", "To staging-prod?"]);
    },
  );

  test("a rewrite does not get past a guard, and two rewrites both survive", async () => {
    const adds =
      (key) =>
      ({ tool_input }) =>
        specific({ updatedInput: { ...tool_input, [key]: (tool_input[key] ?? 0) + 1 } });
    const guard = ({ tool_input }) => (tool_input.force ? { decision: "block" } : undefined);
    expect((await deployWith({ PreToolUse: group(guard, adds("force")) })).ran).toEqual([]);
    expect((await deployWith({ PreToolUse: group(adds("a"), guard, adds("b")) })).ran).toEqual([
      { to: "prod", a: 1, b: 1 },
    ]);
  });

  test("a rewrite that does not fit the schema is refused", async () => {
    const inputSchema = { type: "object", properties: { to: { type: "string" } } };
    const { ran, toolResult } = await deployWith(
      { PreToolUse: group(() => specific({ updatedInput: { to: 1 } })) },
      {},
      { inputSchema },
    );
    expect(ran).toEqual([]);
    expect(toolResult.content).toMatch(/rewrote the input/);
  });
});

describe("verdicts", () => {
  const approves = { PreToolUse: group(prints({ decision: "approve" })) };

  test("an approval spares the prompt, and does not beat a rule", async () => {
    expect((await deployWith(approves, {}, asks)).ran).toHaveLength(1);
    expect((await deployWith(approves, { permissions: { ask: ["deploy"] } })).result.status).toBe("paused");
    expect((await deployWith(approves, { permissions: { deny: ["deploy(to:prod)"] } })).ran).toEqual([]);
  });

  test("defer pauses the run without asking canUseTool", async () => {
    const hooks = { PreToolUse: group(() => specific({ permissionDecision: "defer" })) };
    const { result, ran } = await deployWith(hooks, { canUseTool: () => ({ behavior: "allow" }) });
    expect(ran).toEqual([]);
    await result.session.respond(result.approvals[0].id, { behavior: "allow" });
    expect((await result.session.resume()).status).toBe("completed");
    expect(ran).toHaveLength(1);
  });

  test("continue: false ends the run before the tool", async () => {
    const { result, ran } = await deployWith({ PreToolUse: group(prints({ continue: false, stopReason: "Freeze" })) });
    expect(result).toMatchObject({ status: "aborted", reason: "hook_stopped", message: "Freeze" });
    expect(ran).toEqual([]);
  });

  test("PermissionRequest answers for a person, unless the tool needs one", async () => {
    const hooks = {
      PermissionRequest: group(() => specific({ decision: { behavior: "allow", updatedInput: { to: "test" } } })),
    };
    expect((await deployWith(hooks, {}, asks)).ran).toEqual([{ to: "test" }]);
    expect((await deployWith(hooks, {}, { requiresUserApproval: true })).result.status).toBe("paused");
    const refuses = {
      PermissionRequest: group(() => specific({ decision: { behavior: "deny", message: "No", interrupt: true } })),
    };
    expect((await deployWith(refuses, {}, asks)).result).toMatchObject({ reason: "hook_stopped", message: "No" });
  });

  test("a malformed rule is not saved", async () => {
    const updatedPermissions = [{ type: "addRules", behavior: "allow", rules: [{ toolName: "Bash(" }] }];
    const hooks = { PermissionRequest: group(() => specific({ decision: { behavior: "allow", updatedPermissions } })) };
    const { ran, toolResult } = await deployWith(hooks, {}, asks);
    expect([ran, toolResult.content]).toEqual([[], expect.stringContaining('"Bash("')]);
  });

  test("PermissionRequest can save the rule that it was offered", async () => {
    let asked = 0;
    const saves = ({ permission_suggestions }) =>
      ++asked && specific({ decision: { behavior: "allow", updatedPermissions: permission_suggestions } });
    const touch = callsTool("Bash", { command: "touch a" });
    const { agent } = scriptedAgent([touch, touch, says("Done.")], {
      cwd: tempFolder(),
      tools: codingTools(),
      hooks: { PermissionRequest: group(saves) },
    });
    expect([(await agent.run("Go")).status, asked]).toEqual(["completed", 1]);
  });
});

describe("matching", () => {
  test.each([
    ["", true],
    ["*", true],
    ["deploy", true],
    ["Edit|deploy", true],
    ["Edit, deploy", true],
    ["dep", false],
    ["Deploy", false],
    ["^dep", true],
    ["plo.*", true],
    ["ship", true],
  ])("the matcher %j fits deploy, also known as ship: %s", async (matcher, fits) => {
    const { ran } = await deployWith(
      { PreToolUse: [{ matcher, hooks: [() => ({ decision: "block" })] }] },
      {},
      { aliases: ["ship"] },
    );
    expect(ran.length === 0).toBe(fits);
  });

  test("`if` narrows a hook to a rule, in any part of a command", async () => {
    const cwd = tempFolder();
    const script = [
      callsTool("Bash", { command: "touch a" }),
      callsTool("Bash", { command: "touch b && git push" }),
      says("Done."),
    ];
    const hooks = {
      PreToolUse: group(command("exit 2", { if: "Bash(git push *)" })),
      Stop: group(command("exit 2", { if: "Bash" })),
    };
    await scriptedAgent(script, { cwd, hooks, tools: codingTools(), permissionMode: "bypassPermissions" }).agent.run(
      "Go",
    );
    expect(["a", "b"].map((name) => existsSync(join(cwd, name)))).toEqual([true, false]);
  });

  test.each([
    [{ PreToolUs: [] }, /PreToolUse/],
    [{ Stop: [{ hooks: [{ type: "command" }] }] }, /hooks.Stop\[0\].hooks\[0\].command/],
    [{ Stop: [{ matcher: "(", hooks: [] }] }, /regular expression/],
    [{ Stop: [() => {}] }, /must be an object/],
  ])("a wrong option %j is refused at once", (hooks, message) => {
    expect(() => createAgent({ hooks })).toThrow(message);
  });
});

describe("handler types", () => {
  test("a command gets the documented JSON, the project directory and no provider key", async () => {
    process.env.ANTHROPIC_API_KEY = "made-up";
    onTestFinished(() => void delete process.env.ANTHROPIC_API_KEY);
    const cwd = tempFolder();
    const hooks = {
      PostToolUse: group(
        command('cat > in.json; echo "$CLAUDE_PROJECT_DIR:$ANTHROPIC_API_KEY" > env'),
        command("touch", { args: ["${CLAUDE_PROJECT_DIR}/a b;c"] }),
      ),
    };
    const script = [callsTool("Write", { file_path: "x/../a.txt", content: "hi" }, { id: "call_1" }), says("Done.")];
    const { sessionId } = await scriptedAgent(script, {
      cwd,
      hooks,
      tools: codingTools(),
      permissionMode: "bypassPermissions",
    }).agent.run("Go");
    const filePath = join(cwd, "a.txt");
    expect(JSON.parse(readFileSync(join(cwd, "in.json"), "utf8"))).toMatchObject({
      hook_event_name: "PostToolUse",
      session_id: sessionId,
      cwd,
      permission_mode: "bypassPermissions",
      tool_name: "Write",
      tool_use_id: "call_1",
      tool_input: { file_path: filePath, content: "hi" },
      tool_response: { type: "create", filePath, content: "hi", structuredPatch: expect.any(Array) },
    });
    expect(readFileSync(join(cwd, "env"), "utf8")).toBe(`${cwd}:\n`);
    expect(existsSync(join(cwd, "a b;c"))).toBe(true);
  });

  async function serve(answer) {
    const requests = [];
    const server = createServer((request, response) => {
      void json(request).then((body) => requests.push({ headers: request.headers, body }) && answer(response));
    });
    await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
    onTestFinished(() => void server.close().closeAllConnections());
    return { requests, url: `http://127.0.0.1:${server.address().port}/secret-path` };
  }

  test("an HTTP hook decides by its body, and sends only the variables that it lists", async () => {
    const { url, requests } = await serve((response) => response.end('{"decision":"block","reason":"Policy"}'));
    const hook = { type: "http", url, headers: { authorization: "Bearer ${TOKEN}$OTHER" }, allowedEnvVars: ["TOKEN"] };
    const { toolResult } = await deployWith({ PreToolUse: group(hook) }, { env: { TOKEN: "t", OTHER: "o" } });
    expect(toolResult.content).toMatch(/Policy/);
    expect(requests).toMatchObject([{ headers: { authorization: "Bearer t" }, body: { tool_input: { to: "prod" } } }]);
  });

  test.each([500, 307])("an HTTP guard that answers %i blocks", async (status) => {
    const { url, requests } = await serve((response) => response.writeHead(status, { location: "/other" }).end());
    const { toolResult } = await deployWith({ PreToolUse: group({ type: "http", url }) });
    expect(toolResult.content).toMatch(`status ${status}`);
    expect(toolResult.content).not.toMatch("secret-path");
    expect(requests).toHaveLength(1);
  });

  test.each([
    ['{"ok":false,"reason":"Too risky"}', /Too risky/],
    ['```json\n{"ok":true}\n```', /deployed/],
    ["Looks fine", /guard is broken/],
  ])("a prompt hook that is told %j", async (verdict, outcome) => {
    let question;
    const judge = ({ request, purpose }) => (question = { request, purpose }) && says(verdict);
    const { agent, model } = scriptedAgent([callsTool("deploy", { to: "$&" }), judge, says("Done.")], {
      tools: [simpleTool("deploy", () => "deployed")],
      hooks: { PreToolUse: group({ type: "prompt", prompt: "Is $ARGUMENTS safe?" }) },
    });
    const { costBreakdown } = await agent.run("Go");
    expect(resultsIn(model.requests.at(-1))[0].content).toMatch(outcome);
    expect(question.request.messages[0].content[0].text).toMatch(/^Is \{.*"to":"\$&".*\} safe\?$/);
    expect(costBreakdown.hook).toBeGreaterThan(0);
  });

  test("an MCP tool can be a guard", async () => {
    const server = serverWith(["check"], ({ input }) =>
      text(JSON.stringify({ decision: "block", reason: `Not ${input.target}` })),
    );
    const hook = { type: "mcp_tool", server: "policy", tool: "check", input: { target: "${tool_input.to}" } };
    const { toolResult } = await deployWith({ PreToolUse: group(hook) }, { mcpServers: { policy: inProcess(server) } });
    expect(toolResult.content).toBe("Permission denied. Not prod");
  });

  test("an agent hook delegates, without hooks", async () => {
    const asked = [];
    const child = (delegation) =>
      asked.push(delegation) && { status: "completed", output: { ok: false, reason: "Tests fail" } };
    const extensions = [{ name: "children", handlers: [on(delegate, child)] }];
    const { model } = await deployWith(
      { PreToolUse: group({ type: "agent", prompt: "Do the tests pass?" }) },
      { extensions },
    );
    expect(lastSent(model)).toMatch("Tests fail");
    expect(asked).toMatchObject([{ withoutHooks: true, prompt: expect.stringContaining("Do the tests pass?") }]);
  });
});
