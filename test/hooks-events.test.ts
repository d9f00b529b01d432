import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codingTools } from "halyard/coding";
import { memoryStore, openLog, query, reachMilestone } from "halyard/core";
import { callsTool, fault, says, together } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { command, deployWith, group, lastSent, prints, specific, withLayers } from "./support/hooks.js";
import { isProcessAlive, resultsIn, scriptedAgent, sharedData, simpleTool, tempFolder } from "./support/index.js";

function recorder(...events: string[]) {
  const inputs = [];
  const hooks = Object.fromEntries(events.map((event) => [event, group((input) => void inputs.push(input))]));
  return { inputs, hooks, names: () => inputs.map((input) => input.hook_event_name) };
}

const talker = () => says("Done.");
const shell = (cwd) => ({ cwd, tools: codingTools(), permissionMode: "bypassPermissions" });

test("a run fires its events in order", async () => {
  const order = [
    "Setup",
    "SessionStart",
    "UserPromptSubmit",
    "PostModelReply",
    "PreToolUse",
    "PermissionRequest",
    "Notification",
    "PostToolUse",
    "PostToolBatch",
    "PostModelReply",
    "Stop",
    "Notification",
    "SessionEnd",
  ];
  const { hooks, names, inputs } = recorder(...order);
  await deployWith(hooks, { canUseTool: () => ({ behavior: "allow" }) }, { isDestructive: true });
  expect(names()).toEqual(order);
  expect(inputs[8].tool_calls).toMatchObject([
    { tool_name: "deploy", tool_input: { to: "prod" }, tool_response: "deployed" },
  ]);
  expect([inputs[6], inputs[11]].map((input) => input.notification_type)).toEqual(["permission_prompt", "idle_prompt"]);
});

test.each([
  ["an ask", undefined],
  ["a deferral", group(() => specific({ permissionDecision: "defer" }))],
])("%s that pauses the run is notified once", async (_, PreToolUse) => {
  const { hooks, inputs } = recorder("Notification");
  await deployWith({ ...hooks, PreToolUse }, {}, { isDestructive: true });
  expect(inputs).toMatchObject([{ notification_type: "permission_prompt", message: "Approval is needed: deploy" }]);
});

describe("Stop", () => {
  test("a block sends the model back with the reason, and the script can read the transcript", async () => {
    const script = `in=$(cat); case $in in *'"stop_hook_active":true'*) exit 0;; esac
      tail -1 "$(echo "$in" | sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')" | grep -q 'assistant.*First' && echo "Run the tests" >&2; exit 2`;
    const { agent, model, eventsOf } = scriptedAgent([says("First"), says("Second")], {
      hooks: { Stop: group(command(script)) },
    });
    expect(await agent.run("Go")).toMatchObject({ status: "completed", text: "Second" });
    expect(eventsOf("continued").map(({ reason }) => reason)).toEqual(["stop_hook_blocking"]);
    expect(lastSent(model)).toMatch("Run the tests");
  });

  test.each([
    [undefined, 8],
    [2, 2],
  ])(
    "HOOK-2: with a limit of %s, %i blocks end the run, even with calls between them",
    async (maxStopHookBlocks, blocks) => {
      const { agent, eventsOf } = scriptedAgent(({ index }) => (index % 2 ? callsTool("look") : says("Done.")), {
        tools: [simpleTool("look", () => "ok")],
        hooks: { Stop: group(() => ({ decision: "block", reason: "More" })) },
        maxStopHookBlocks,
      });
      expect(await agent.run("Go")).toMatchObject({ status: "limit_reached", reason: "stop_hook_limit" });
      expect(eventsOf("continued").filter(({ reason }) => reason === "stop_hook_blocking")).toHaveLength(blocks);
    },
  );

  test("a failed run fires StopFailure in its place", async () => {
    const { hooks, inputs } = recorder("Stop", "StopFailure");
    const { agent } = scriptedAgent(() => fault.unauthorized(), {
      hooks,
    });
    await expect(agent.run("Go")).rejects.toThrow();
    expect(inputs).toMatchObject([{ hook_event_name: "StopFailure", error: "authentication_failed" }]);
  });
});

describe("prompts and results", () => {
  test("UserPromptSubmit rewrites, adds to or refuses a prompt", async () => {
    const redact = ({ prompt }) => specific({ updatedPrompt: prompt.replace(/\d+/, "#") });
    const refuse = ({ prompt }) =>
      prompt.includes("password") ? { decision: "block", reason: "No secrets" } : undefined;
    const { agent, model, events } = scriptedAgent(talker, {
      hooks: { UserPromptSubmit: group(redact, refuse, command("echo On branch main")) },
    });
    await agent.run("Card 4111222233");
    expect(lastSent(model)).toMatch(/On branch main.*Card #/);
    await expect(agent.run("My password")).rejects.toMatchObject({ code: "prompt_blocked", message: "No secrets" });
    expect(JSON.stringify(events)).not.toMatch(/4111222233|My password/);
  });

  test("PostToolUse rewrites a command's output before it is logged, and gives feedback", async () => {
    const redact = ({ tool_response }) =>
      specific({ updatedToolOutput: { ...tool_response, stdout: tool_response.stdout.replace("hunter2", "***") } });
    const hooks = { PostToolUse: group(redact, command("echo Lint failed >&2; exit 2")) };
    const { agent, model, eventsOf } = scriptedAgent([callsTool("Bash", { command: "cat a" }), says("Done.")], {
      ...shell(tempFolder({ a: "pw hunter2" })),
      hooks,
    });
    await agent.run("Go");
    expect(lastSent(model)).toMatch(/pw \*\*\*.*Lint failed/);
    expect(JSON.stringify(eventsOf("tool_finished"))).not.toMatch("hunter2");
  });

  test("a PostToolUse hook that must not fail withholds the result", async () => {
    const { toolResult } = await deployWith({ PostToolUse: group(command("exit 3", { onFailure: "block" })) });
    expect(toolResult).toMatchObject({ is_error: true, content: expect.stringMatching(/withheld/) });
  });

  test("a failed call and a denied one have events of their own", async () => {
    const { hooks, inputs } = recorder("PostToolUse", "PostToolUseFailure", "PermissionDenied");
    hooks.PermissionDenied.push({ hooks: [prints(specific({ retry: true }))] });
    const tools = [
      simpleTool("fails", () => Promise.reject(new Error("Disk full"))),
      simpleTool("barred", () => "", { checkPermissions: () => ({ behavior: "deny", message: "Never" }) }),
    ];
    const { agent, model } = scriptedAgent(
      [together(callsTool("fails"), callsTool("barred", { a: 1 })), says("Done.")],
      { tools, hooks },
    );
    await agent.run("Go");
    expect(inputs).toMatchObject([
      { hook_event_name: "PostToolUseFailure", error: "Disk full", is_interrupt: false },
      { hook_event_name: "PermissionDenied", tool_input: { a: 1 }, reason: "Never" },
    ]);
    expect(lastSent(model)).toMatch("may try the barred call again");
  });

  test("a person's denial after a pause fires PermissionDenied too", async () => {
    const { hooks, inputs } = recorder("PermissionDenied");
    const { result } = await deployWith(hooks, {}, { isDestructive: true });
    await result.session.respond(result.approvals[0].id, { behavior: "deny", message: "Not today" });
    await result.session.resume();
    expect(inputs).toMatchObject([{ tool_name: "deploy", tool_input: { to: "prod" }, reason: "Not today" }]);
  });

  test("PostToolBatch can end the run, and systemMessage reaches the host", async () => {
    const { result, model, warnings } = await deployWith({
      PostToolBatch: group(() => ({ decision: "block", reason: "Enough", systemMessage: "FYI" })),
    });
    expect([result.reason, result.message, model.requests.length, warnings]).toEqual([
      "hook_stopped",
      "Enough",
      1,
      ["FYI"],
    ]);
  });

  test("context is cut at 10,000 characters", async () => {
    const { model } = await deployWith({
      PreToolUse: group(() => specific({ additionalContext: "z".repeat(50_000) })),
    });
    expect(/z{100,}/.exec(lastSent(model))[0]).toHaveLength(10_000);
  });
});

describe("the session", () => {
  test("starts once, ends when the agent closes, and starts again as a resume", async () => {
    const { hooks, inputs } = recorder("Setup", "SessionStart", "SessionEnd");
    const options = { hooks, store: memoryStore() };
    const { agent } = scriptedAgent(talker, options);
    for (const id of ["a", "a", "b"]) await agent.session({ id }).run("Go");
    await agent.close();
    await scriptedAgent(talker, { ...options, setupTrigger: "maintenance" })
      .agent.session({ id: "a" })
      .run("Go");
    expect(inputs.map((input) => `${input.session_id} ${input.trigger ?? input.source ?? "end"}`)).toEqual([
      "a init",
      "a startup",
      "b startup",
      "a end",
      "b end",
      "a maintenance",
      "a resume",
    ]);
  });

  test("a fork starts as one", async () => {
    const { hooks, inputs } = recorder("SessionStart");
    const session = scriptedAgent(talker, { hooks }).agent.session();
    await session.run("Go");
    await (await session.fork()).run("Go");
    expect(inputs.map(({ source }) => source)).toEqual(["startup", "fork"]);
  });

  test("a pause is no end", async () => {
    const { hooks, names } = recorder("SessionEnd", "Stop");
    const { result } = await deployWith(hooks, {}, { isDestructive: true });
    expect([result.status, names()]).toEqual(["paused", []]);
    await result.session.respond(result.approvals[0].id, { behavior: "allow" });
    await result.session.resume();
    expect(names()).toEqual(["Stop", "SessionEnd"]);
  });

  test("CLAUDE_ENV_FILE reaches later commands of that session, and not the log", async () => {
    const start = command(`echo 'export STAGE="$((6*7))-$HOME"' >> "$CLAUDE_ENV_FILE"; echo Welcome`);
    const script = [
      says("Hi"),
      callsTool("Bash", { command: 'test "$STAGE" = "42-$HOME" && echo same' }),
      says("Done."),
    ];
    const { agent, model, events } = scriptedAgent(script, {
      ...shell(tempFolder()),
      hooks: { SessionStart: group(start) },
    });
    const session = agent.session();
    await session.run("Hi");
    await session.run("Go");
    expect(resultsIn(model.requests.at(-1))[0].content).toBe("same");
    expect(lastSent(model).match(/Welcome/g)).toHaveLength(1);
    expect(JSON.stringify(events)).not.toContain(`42-${process.env.HOME}`);
  });

  test("FileChanged follows the files that a matcher or watchPaths names, and CwdChanged the shell", async () => {
    const cwd = tempFolder({ ".envrc": "a", "sub/watched": "a" });
    const { hooks, inputs } = recorder("FileChanged", "CwdChanged");
    hooks.FileChanged.push({ matcher: ".envrc|.env", hooks: [() => specific({ additionalContext: "Reloaded" })] });
    hooks.SessionStart = group(() => specific({ watchPaths: [join(cwd, "sub/watched")] }));
    const script = [callsTool("Bash", { command: "touch .env other; cd sub" }), says("Done."), says("Again.")];
    const { agent, model } = scriptedAgent(script, { ...shell(cwd), hooks });
    const session = agent.session();
    await session.run("Go");
    writeFileSync(join(cwd, ".envrc"), "longer");
    rmSync(join(cwd, "sub/watched"));
    await session.run("Go");
    const seen = inputs.map(
      (input) => `${input.event ?? "cd"} ${(input.file_path ?? input.new_cwd).slice(cwd.length)}`,
    );
    expect(seen).toEqual(["cd /sub", "add /.env", "unlink /sub/watched", "change /.envrc"]);
    expect(lastSent(model).match(/Reloaded/g)).toHaveLength(2);
  });

  test("addHooks works on an agent without hooks, from the middle of a run, until it is undone", async () => {
    let remove;
    const arm = simpleTool(
      "arm",
      () => void (remove ??= session.addHooks({ PreToolUse: group(() => ({ decision: "block" })) })),
    );
    const { agent, model } = scriptedAgent(
      [callsTool("arm"), callsTool("arm"), says("1"), callsTool("arm"), says("2")],
      { tools: [arm] },
    );
    const session = agent.session();
    await session.run("Go");
    remove();
    await session.run("Go");
    expect(resultsIn(model.requests.at(-1)).map((result) => result.is_error === true)).toEqual([false, true, false]);
  });
});

describe("async hooks", () => {
  test("decide nothing, and report in a later run", async () => {
    const cwd = tempFolder();
    const slow = command(
      `until [ -f go ]; do sleep 0.01; done; echo '{"decision":"block","hookSpecificOutput":{"additionalContext":"CI is green"}}'`,
      { async: true, once: true },
    );
    const { agent, model } = scriptedAgent(talker, { cwd, hooks: { UserPromptSubmit: group(slow) } });
    const session = agent.session();
    await session.run("Go");
    writeFileSync(join(cwd, "go"), "");
    await vi.waitFor(async () => expect((await session.run("And?")) && lastSent(model)).toMatch("CI is green"), {
      timeout: 5000,
    });
    expect(lastSent(model).match(/CI is green/g)).toHaveLength(1);
  });

  test("asyncRewake keeps the run going", async () => {
    const hooks = {
      UserPromptSubmit: group(
        command("until [ -f go ]; do sleep 0.01; done; echo Build broke >&2; exit 2", { asyncRewake: true }),
      ),
    };
    const cwd = tempFolder();
    const slowly = async () => {
      writeFileSync(join(cwd, "go"), "");
      await vi.waitFor(() => expect(eventsOf("input_queued")).toHaveLength(1), { timeout: 5000 });
      return says("Done.");
    };
    const { agent, model, eventsOf } = scriptedAgent([slowly, says("Fixed.")], { cwd, hooks });
    expect((await agent.run("Go")).text).toBe("Fixed.");
    expect(lastSent(model)).toMatch("Build broke");
  });

  test("finish after a run, and nothing outlives the agent", async () => {
    const cwd = tempFolder();
    const hooks = {
      Stop: group(
        command("sleep 0.1; touch done", { async: true }),
        command("echo $$ > a; exec sleep 30", { async: true }),
        command("sleep 30 & echo $! > b"),
      ),
    };
    const { agent } = scriptedAgent(talker, { cwd, hooks });
    await agent.run("Go");
    await agent.close();
    expect(existsSync(join(cwd, "done"))).toBe(true);
    expect(["a", "b"].map((name) => isProcessAlive(Number(readFileSync(join(cwd, name), "utf8"))))).toEqual([
      false,
      false,
    ]);
  });
});

describe("layers", () => {
  const logs = (word, more = {}) => ({ PreToolUse: group(command(`echo ${word} >> log`, more)) });
  async function logged(layers, hooks?) {
    const { cwd } = await deployWith(hooks, { extensions: [withLayers(...layers)] });
    return existsSync(join(cwd, "log")) ? readFileSync(join(cwd, "log"), "utf8").trim().split("\n").sort() : [];
  }

  test("a duplicate runs once, but once for each plugin", async () => {
    const plugin = (root) => ({
      source: "plugin",
      hooks: logs("$CLAUDE_PLUGIN_ROOT"),
      variables: { CLAUDE_PLUGIN_ROOT: root },
    });
    expect(
      await logged([
        { source: "user", hooks: logs("x") },
        { source: "project", hooks: logs("x") },
        plugin("p"),
        plugin("q"),
      ]),
    ).toEqual(["p", "q", "x"]);
  });

  test.each([
    ["user", { disableAllHooks: true }, ["managed", "option"]],
    ["managed", { disableAllHooks: true }, []],
    ["managed", { allowManagedHooksOnly: true }, ["managed"]],
    ["user", { allowManagedHooksOnly: true }, ["managed", "option", "project"]],
  ])("%s settings %j leave %j", async (source, settings, left) => {
    const layers = [
      { source, settings },
      { source: "managed", hooks: logs("managed") },
      { source: "project", hooks: logs("project") },
    ];
    expect(await logged(layers, logs("option"))).toEqual(left);
  });

  test.each([true, false])("a project's hooks run if it is trusted: %s", async (trustProject) => {
    const cwd = tempFolder({
      ".claude/settings.json": JSON.stringify({ hooks: { PreToolUse: group(command("exit 2")) } }),
    });
    const { ran } = await deployWith(undefined, { cwd, settingSources: ["project"], trustProject });
    expect(ran.length === 0).toBe(trustProject);
  });

  test("a skill's `once` hook runs once in a session", async () => {
    let count = 0;
    const hooks = { Stop: group({ type: "callback", callback: () => void count++, once: true }) };
    const session = scriptedAgent(talker, { extensions: [withLayers({ source: "skill", hooks })] }).agent.session();
    await session.run("1");
    await session.run("2");
    expect(count).toBe(1);
  });

  test("a malformed hook is an error that names it, and an unknown event a warning", async () => {
    const layer = (hooks) => ({ extensions: [withLayers({ source: "project", file: "settings.json", hooks })] });
    await expect(deployWith(undefined, layer({ PreToolUse: group({ type: "command" }) }))).rejects.toMatchObject({
      code: "invalid_config",
      message: "In settings.json, hooks.PreToolUse[0].hooks[0].command must be text.",
    });
    expect((await deployWith(undefined, layer({ PreToolUs: [] }))).warnings).toEqual([
      expect.stringMatching("PreToolUs is no hook event"),
    ]);
  });

  test.runIf(sharedData)("every hook of the corpus loads", async () => {
    const files = ["settings", "plugins"].flatMap((kind) =>
      readdirSync(join(sharedData, "corpus", kind)).map((name) => join(sharedData, "corpus", kind, name)),
    );
    const layers = files
      .filter((file) => !file.endsWith("-old.json"))
      .map((file) => ({ source: "user", file, hooks: JSON.parse(readFileSync(file, "utf8")).hooks }))
      .filter(({ hooks }) => typeof hooks === "object");
    // They are strangers' commands, so they are compiled and never run.
    const { HookRegistry } = await import("../packages/hooks/src/registry.js");
    const warnings = [];
    const run = { view: { values: new Map() }, handlers: () => [() => layers], emit: (event) => warnings.push(event) };
    expect(new HookRegistry().hooksOf(run, "PostToolUse").length).toBeGreaterThan(10);
    expect(warnings).toEqual([]);
  });
});

describe("other features", () => {
  test("a milestone fires the hooks that match its field", async () => {
    const outcomes = [];
    const announce = simpleTool("announce", async (_, { run }) => {
      for (const trigger of ["auto", "manual"]) outcomes.push(await reachMilestone(run, "PreCompact", { trigger }));
      await reachMilestone(run, "PostCompact", { trigger: "auto", compact_summary: "" });
    });
    const hooks = {
      PreCompact: [
        {
          matcher: "manual",
          hooks: [() => ({ decision: "block", reason: "Not now", ...specific({ additionalContext: "Keep ids" }) })],
        },
      ],
      SessionStart: [{ matcher: "compact", hooks: [command("echo Remember the rules")] }],
    };
    const { agent, model } = scriptedAgent([callsTool("announce"), says("Done.")], { tools: [announce], hooks });
    await agent.run("Go");
    expect(outcomes).toMatchObject([{ block: undefined }, { block: "Not now", context: ["Keep ids"] }]);
    expect(JSON.stringify(model.requests[0])).not.toMatch("Remember");
    expect(lastSent(model)).toMatch("Remember the rules");
  });

  test.each([
    [{ agentType: "Explore" }, ["PreToolUse", "SubagentStop"]],
    [{ withoutHooks: true }, []],
  ])("a child run with %j fires %j", async (options, fired) => {
    const { hooks, inputs } = recorder(
      "SessionStart",
      "UserPromptSubmit",
      "PreToolUse",
      "Stop",
      "SubagentStop",
      "SessionEnd",
    );
    const spawn = simpleTool("spawn", async (_, { run }) => {
      const log = await openLog({ store: run.store, session: { tenant: "", id: "child" } }, run.deps);
      for await (const _event of query(
        { log, prompt: "Look", settings: run.settings, parent: run, options },
        run.deps,
      ));
      await log.close();
    });
    const script = [callsTool("spawn"), callsTool("look"), says("Seen."), says("Done.")];
    const session = scriptedAgent(script, { tools: [spawn, simpleTool("look", () => "ok")] }).agent.session();
    session.addHooks(hooks);
    await session.run("Go");
    const inChild = inputs.filter((input) => input.session_id === "child");
    expect(inChild).toMatchObject(
      fired.map((name) => ({ hook_event_name: name, agent_id: "child", agent_type: "Explore" })),
    );
  });
});
