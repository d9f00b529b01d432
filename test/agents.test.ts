import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createAgent, memoryStore } from "halyard";
import { codingTools } from "halyard/coding";
import { deferred, delegate, firstAnswer, input as inputPoint, on } from "halyard/core";
import { callsTool, fakeClock, says, together } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { byPrompt, requestsOf, startsAgent, textIn } from "./support/agents.js";
import {
  httpAgent,
  isProcessAlive,
  resultsIn,
  scriptedAgent,
  simpleTool,
  tempFolder,
  untilAborted,
} from "./support/index.js";

const namesIn = (request) => request.tools.map(({ name }) => name);
const lastResults = (model, prompt) => resultsIn(requestsOf(model, prompt).at(-1));
const look = simpleTool("look", () => "seen", { isReadOnly: true });
const risky = (call) => simpleTool("risky", call, { isDestructive: true });
const ownSpend = (events) =>
  events.filter(({ type, origin }) => origin === "model" || type === "attempt_discarded").map(({ costUsd }) => costUsd);
const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

test.each([
  [{}, {}, "claude-haiku-5-5"],
  [{ model: "inherit" }, {}, "claude-sonnet-5-6"],
  [{ model: "haiku" }, { model: "inherit" }, "claude-sonnet-5-6"],
])("CLAUDE_CODE_SUBAGENT_MODEL comes after the type's %j and the call's %j", async (type, input, expected) => {
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("Work", { subagent_type: "worker", ...input }), says("Done.")],
      Work: [says("Ok.")],
    }),
    { env: { CLAUDE_CODE_SUBAGENT_MODEL: "haiku" }, agents: { worker: { description: "Works", prompt: "", ...type } } },
  );
  await agent.run("Root");
  expect(requestsOf(model, "Work")[0].model).toBe(expected);
});

test("a child has its own prompt, tools and model, and its report and cost come back", async () => {
  const { agent, model, events } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("Review", { subagent_type: "reviewer" }), says("Done.")],
      Review: [callsTool("look"), says("Two bugs.")],
    }),
    {
      systemPrompt: "You are the lead.",
      tools: [look, risky(() => "")],
      agents: { reviewer: { description: "Reviews", prompt: "You review.", tools: ["look"], model: "haiku" } },
    },
  );
  const result = await agent.run("Root");

  const [child] = requestsOf(model, "Review");
  expect(child.model).toBe("claude-haiku-5-5");
  expect(namesIn(child)).toEqual(["ReadResult", "look"]);
  expect(child.system.map(({ text }) => text).join()).toMatch(/^You review\./);
  expect(JSON.stringify(child)).not.toContain("You are the lead");
  expect(textIn(model.requests[0])).toContain("- reviewer: Reviews");
  expect(lastResults(model, "Root")[0].content).toBe("Two bugs.");
  expect(result.costUsd).toBeCloseTo(sum(ownSpend(events)), 10);
  expect(Object.keys(result.costBreakdown)).toEqual(["turn", expect.stringMatching(/^agent-/)]);
});

test("without agents or agent files there is no Agent tool", async () => {
  const { agent, model } = scriptedAgent([says("Hi.")], {
    tools: [look],
    cwd: tempFolder(),
    settingSources: ["project"],
  });
  await agent.run("Root");
  expect(namesIn(model.requests[0])).not.toContain("Agent");
});

test("types come from agent files and plugins, with preloaded skills and their own Stop hooks", async () => {
  const cwd = tempFolder({
    ".claude/agents/tester.md":
      "---\nname: tester\ndescription: Tests\nskills: style\nhooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: touch stopped\n---\nYou test.",
    ".claude/skills/style/SKILL.md": "---\ndescription: Style\n---\nUse tabs.",
    "kit/.claude-plugin/plugin.json": '{"name":"kit"}',
    "kit/agents/lint.md": "---\ndescription: Lints\n---\nYou lint.",
  });
  const { agent, model, eventsOf } = scriptedAgent(
    byPrompt({ Root: [startsAgent("Test", { subagent_type: "tester" }), says("Done.")], Test: [says("Green.")] }),
    { cwd, settingSources: ["project"], trustProject: true, plugins: ["kit"] },
  );
  await agent.run("Root");
  expect(eventsOf("session_started")[0].agents).toEqual(expect.arrayContaining(["tester", "kit:lint", "Explore"]));
  expect(textIn(requestsOf(model, "Test")[0])).toContain("Use tabs.");
  expect(existsSync(join(cwd, "stopped"))).toBe(true);
});

test("an unknown type and a wrong option each name the cause", async () => {
  const { agent, model } = scriptedAgent([startsAgent("X", { subagent_type: "nope" }), says("Oh.")], { agents: {} });
  await agent.run("Root");
  expect(lastResults(model, "Root")[0]).toMatchObject({
    is_error: true,
    content: expect.stringContaining("Explore, Plan"),
  });
  expect(() => createAgent({ agents: { a: { prompt: "x" } } })).toThrow("agents.a.description");
  expect(() => createAgent({ worktrees: { link: ["../x"] } })).toThrow("inside the repository");
});

test("children of one reply run together, up to maxConcurrent", async () => {
  let [running, most] = [0, 0];
  const three = deferred();
  const work = simpleTool("work", async () => {
    most = Math.max(most, ++running);
    if (running === 3) setTimeout(three.resolve, 20);
    await three.promise;
    running--;
  });
  const jobs = [1, 2, 3, 4, 5].map((n) => `Job ${n}`);
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [together(...jobs.map((job) => startsAgent(job))), says("Done.")],
      ...Object.fromEntries(jobs.map((job) => [job, [callsTool("work"), says(`${job} done`)]])),
    }),
    { tools: [work], agents: {}, agentLimits: { maxConcurrent: 3 } },
  );
  await agent.run("Root");
  expect(most).toBe(3);
  expect(lastResults(model, "Root").map(({ content }) => content)).toEqual(jobs.map((job) => `${job} done`));
});

test("nesting stops at three levels, limits flow down, and events carry their place in the tree", async () => {
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("One", { subagent_type: "narrow" }), says("Done.")],
      One: [startsAgent("Two"), says("1")],
      Two: [startsAgent("Three"), says("2")],
      Three: [says("3")],
    }),
    {
      tools: [look, risky(() => "")],
      agents: { narrow: { description: "Narrow", prompt: "", tools: ["look", "Task"] } },
      agentLimits: { maxConcurrent: 1 },
    },
  );
  const said = [];
  for await (const { type, path, event } of agent.stream("Root")) {
    if (type === "child_event" && event.type === "text_delta") said.push([path.length, event.text]);
  }
  expect(said).toEqual([3, 2, 1].map((depth) => [depth, String(depth)]));
  expect(namesIn(requestsOf(model, "Two")[0])).toContain("Agent");
  expect(namesIn(requestsOf(model, "Three")[0]).filter((name) => /Agent|risky|look/.test(name))).toEqual(["look"]);
});

test("a child starts with a copy of the file-read state, and cannot change the parent's", async () => {
  const cwd = tempFolder({ "a.txt": "one", "b.txt": "one" });
  const edit = (file_path) => callsTool("Edit", { file_path, old_string: "one", new_string: "two" });
  const read = (file_path) => callsTool("Read", { file_path });
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [read("a.txt"), startsAgent("Child"), edit("b.txt"), says("Done.")],
      Child: [edit("a.txt"), read("b.txt"), says("Edited.")],
    }),
    { cwd, tools: codingTools(), permissionMode: "acceptEdits", agents: {} },
  );
  await agent.run("Root");
  expect(readFileSync(join(cwd, "a.txt"), "utf8")).toBe("two");
  expect(lastResults(model, "Root").at(-1).content).toContain("before you change it");
});

test("Explore can read through the shell, and cannot write even in bypass mode", async () => {
  const cwd = tempFolder({ "a.txt": "one" });
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("Find", { subagent_type: "Explore" }), says("Done.")],
      Find: [callsTool("Bash", { command: "cat a.txt" }), callsTool("Bash", { command: "rm a.txt" }), says("Found.")],
    }),
    { cwd, tools: codingTools(), permissionMode: "bypassPermissions", agents: {} },
  );
  await agent.run("Root");
  expect(lastResults(model, "Find").map(({ content }) => content)).toEqual([
    expect.stringContaining("one"),
    expect.stringContaining("may only read"),
  ]);
  expect(namesIn(requestsOf(model, "Find")[0]).filter((name) => /^(Write|Edit|Agent|AskUser)/.test(name))).toEqual([]);
});

/** Carries only JSON to another agent, as a backend on other machines would. */
function elsewhere(worker) {
  const copy = (value) => JSON.parse(JSON.stringify(value));
  return {
    run: async (request, { signal, onEvent }) =>
      copy(await worker().runSubagent(copy(request), { signal, onEvent: (event) => onEvent(copy(event)) })),
  };
}

function tree(script, options, isRemote) {
  if (!isRemote) return scriptedAgent(script, options);
  const shared = { ...options, store: memoryStore() };
  const worker = scriptedAgent(script, shared);
  const root = scriptedAgent(script, {
    ...shared,
    deps: worker.model.deps,
    agentBackend: elsewhere(() => worker.agent),
  });
  return { ...root, model: worker.model };
}

test.each([false, true])(
  "SUB-2: plan mode, inherited denies and a child's own all hold (remote: %s)",
  async (isRemote) => {
    const cwd = tempFolder({ "secret.txt": "s", "own.txt": "o", "open.txt": "fine" });
    const reads = ["secret.txt", "own.txt", "open.txt"].map((file_path) => callsTool("Read", { file_path }));
    const writer = {
      description: "W",
      prompt: "",
      permissionMode: "bypassPermissions",
      disallowedTools: ["Read(own.txt)"],
    };
    const { agent, model } = tree(
      byPrompt({
        Root: [startsAgent("Child", { subagent_type: "writer" }), says("Done.")],
        Child: [together(callsTool("Write", { file_path: "new.txt", content: "x" }), ...reads), says("Tried.")],
      }),
      { cwd, tools: codingTools(), agents: { writer } },
      isRemote,
    );
    const session = agent.session({ permissions: { deny: ["Read(secret.txt)"] } });
    await session.setPermissionMode("plan");
    await session.run("Root");
    expect(lastResults(model, "Child").map(({ content }) => content)).toEqual(
      ["Plan mode", "Read(secret.txt)", "Read(own.txt)", "fine"].map((text) => expect.stringContaining(text)),
    );
    expect(existsSync(join(cwd, "new.txt"))).toBe(false);
  },
);

test("SUB-3: a child that reaches its limit or fails gives the reason and what it had said", async () => {
  const refused = { error: { status: 400, type: "invalid_request_error", message: "No good." } };
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [together(startsAgent("Loop", { subagent_type: "brief" }), startsAgent("Break")), says("Done.")],
      Loop: [together(says("Found one."), callsTool("look")), callsTool("look")],
      Break: [together(says("Halfway."), callsTool("look")), refused],
    }),
    { tools: [look], agents: { brief: { description: "Brief", prompt: "", maxTurns: 2 } } },
  );
  await agent.run("Root");
  expect(lastResults(model, "Root")).toMatchObject([
    { is_error: true, content: expect.stringMatching(/max_turns.*Found one\./s) },
    { is_error: true, content: expect.stringMatching(/failed \(invalid_request\).*No good.*Halfway\./s) },
  ]);
});

test("SUB-3: an abort reaches the child's tool, and the parent logs the partial output", async () => {
  const controller = new AbortController();
  const hang = simpleTool("hang", (_, { signal }) => {
    setTimeout(() => controller.abort());
    return untilAborted(signal);
  });
  const { agent, eventsOf, events } = scriptedAgent(
    byPrompt({ Root: [startsAgent("Child")], Child: [together(says("Started."), callsTool("hang"))] }),
    { tools: [hang], agents: {} },
  );
  const result = await agent.run("Root", { signal: controller.signal });
  expect(eventsOf("run_ended").map(({ status }) => status)).toEqual(["aborted", "aborted"]);
  expect(eventsOf("tool_finished").at(-1)).toMatchObject({
    isError: true,
    content: expect.stringMatching(/stopped.*Started/s),
  });
  expect(result.costUsd).toBeCloseTo(sum(ownSpend(events)), 10);
});

test.each([false, true])(
  "a grandchild's approval is listed and answered on the root (remote: %s)",
  async (isRemote) => {
    const call = vi.fn();
    const { agent } = tree(
      byPrompt({
        Root: [startsAgent("One"), says("Done.")],
        One: [startsAgent("Two"), says("1")],
        Two: [callsTool("risky", { n: 1 }), callsTool("risky", { n: 2 }), says("2")],
      }),
      { tools: [risky(call)], agents: {} },
      isRemote,
    );
    const { session, approvals } = await agent.run("Root");
    expect(approvals).toMatchObject([{ toolName: "risky", agentPath: [expect.any(String), expect.any(String)] }]);
    expect((await session.resume()).approvals).toEqual(approvals);
    await session.respond(approvals[0].id, { behavior: "deny" });
    const [second] = (await session.resume()).approvals;
    await session.respond(second.id, { behavior: "allow" });
    const done = await session.resume();

    expect(done).toMatchObject({ status: "completed", text: "Done." });
    expect(call.mock.calls.map(([input]) => input)).toEqual([{ n: 2 }]);
  },
);

test("COST-3: three children share the cap, the cancelled one counts, and none asks again once it is reached", async () => {
  const costly = { ...callsTool("look"), usage: { input_tokens: 10, output_tokens: 1000 } };
  const hung = deferred();
  const hang = simpleTool("hang", (_, { signal }) => {
    hung.resolve();
    return untilAborted(signal);
  });
  const stopsIt = async ({ request }) => {
    await hung.promise;
    return callsTool("TaskStop", { task_id: /agent-\w+/.exec(JSON.stringify(request.messages))[0] });
  };
  const { agent, events, eventsOf } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("C", { run_in_background: true }), stopsIt, together(startsAgent("A"), startsAgent("B"))],
      A: [costly],
      B: [costly],
      C: [{ ...costly, ...callsTool("hang") }],
    }),
    { tools: [look, hang], agents: {}, maxBudgetUsd: 0.2, maxOutputTokens: 1000 },
  );
  const result = await agent.run("Root");

  expect(result).toMatchObject({ status: "limit_reached", reason: "max_budget_usd" });
  expect(result.costUsd).toBeCloseTo(sum(ownSpend(events)), 10);
  expect(result.costUsd).toBeGreaterThan(0.16);
  expect(result.costUsd).toBeLessThanOrEqual(0.2);
  const children = Object.entries(result.costBreakdown).filter(([key]) => key.startsWith("agent-"));
  expect(children.map(([, usd]) => usd > 0)).toEqual([true, true, true]);
  expect(eventsOf("run_ended").map(({ reason }) => reason)).toEqual(["aborted", ...Array(3).fill("max_budget_usd")]);
});

test("children in other processes are stopped when together they reach the cap", async () => {
  const costly = { ...callsTool("look"), usage: { input_tokens: 10, output_tokens: 1000 } };
  const { agent } = tree(
    byPrompt({
      Root: [together(...["A", "B", "C"].map((job) => startsAgent(job)))],
      A: [costly],
      B: [costly],
      C: [costly],
    }),
    { tools: [look], agents: {}, maxBudgetUsd: 0.2, maxOutputTokens: 1000 },
    true,
  );
  const result = await agent.run("Root");
  expect(result.reason).toBe("max_budget_usd");
  expect(result.costUsd).toBeLessThan(0.2 + 3 * 0.016);
});

test("SubagentStart adds context, and SubagentStop can send the child back", async () => {
  const seen = [];
  const start = (input) => {
    seen.push(input);
    return { hookSpecificOutput: { hookEventName: "SubagentStart", additionalContext: "Mind the gap." } };
  };
  const stop = (input) => {
    seen.push(input);
    return input.stop_hook_active ? undefined : { decision: "block", reason: "Check again." };
  };
  const { agent, model } = scriptedAgent(
    byPrompt({ Root: [startsAgent("Child", { subagent_type: "Plan" }), says("Done.")], Child: [says("1"), says("2")] }),
    { agents: {}, hooks: { SubagentStart: [{ matcher: "Plan", hooks: [start] }], SubagentStop: [{ hooks: [stop] }] } },
  );
  await agent.run("Root");
  expect(seen.map((input) => `${input.hook_event_name} ${input.agent_type}`)).toEqual(
    ["Start", "Stop", "Stop"].map((moment) => `Subagent${moment} Plan`),
  );
  expect(textIn(requestsOf(model, "Child")[0])).toContain("Mind the gap.");
  expect(lastResults(model, "Root")[0].content).toBe("2");
});

test("an agent hook runs without the agents option; its child fires no hooks and its asks are denied", async () => {
  const call = vi.fn();
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [callsTool("look"), says("Done.")],
      "You check": [callsTool("look"), callsTool("risky"), says('{"ok":false,"reason":"Not today."}')],
    }),
    { tools: [look, risky(call)], hooks: { PreToolUse: [{ hooks: [{ type: "agent", prompt: "Is it wise?" }] }] } },
  );
  const result = await agent.run("Root");
  expect(lastResults(model, "Root")[0].content).toContain("Not today.");
  expect(call).not.toHaveBeenCalled();
  expect(Object.keys(result.costBreakdown)).toHaveLength(2);
});

test("a skill with context: fork runs in a child", async () => {
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [callsTool("Skill", { skill: "audit" }), says("Done.")],
      "Follow the skill": [says("All clear.")],
    }),
    { skills: [{ name: "audit", description: "Audits", body: "Audit it.", context: "fork", agent: "Explore" }] },
  );
  await agent.run("Root");
  expect(JSON.stringify(requestsOf(model, "Root").at(-1).messages)).toContain("All clear.");
  expect(model.requests[1].system[0].text).toContain("change nothing");
});

test("a type's memory folder is seeded from the project's snapshot, beside the agent's own memory", async () => {
  const cwd = tempFolder({
    ".claude/agent-memory-snapshots/keeper/MEMORY.md": "- [Ports](ports.md): the API is on 8080\n",
    ".claude/agent-memory-snapshots/keeper/ports.md": "---\nname: ports\ndescription: the API is on 8080\n---\n8080",
  });
  const { agent, model } = scriptedAgent(
    byPrompt({ Root: [startsAgent("Child", { subagent_type: "keeper" }), says("Done.")], Child: [says("Known.")] }),
    {
      cwd,
      memory: { dir: tempFolder(), extract: false },
      agents: { keeper: { description: "Keeps", prompt: "", tools: [], memory: "local" } },
    },
  );
  await agent.run("Root");
  const [child] = requestsOf(model, "Child");
  expect(textIn(child)).toContain("the API is on 8080");
  expect(namesIn(child)).toContain("Memory");
  expect(readdirSync(join(cwd, ".claude/agent-memory-local/keeper"))).toContain("ports.md");
});

test("five forks of a 100K-token parent share its prefix, and read 95% of their first request from cache", async () => {
  const jobs = [1, 2, 3, 4, 5].map((n) => `Part ${n}`);
  const forks = jobs.map((job) => startsAgent(job, { subagent_type: "fork" }));
  const thought = { content: [{ type: "thinking", thinking: "Split it." }] };
  const { agent, api, events } = await httpAgent(
    byPrompt({
      Root: [callsTool("look"), together(thought, callsTool("look"), ...forks), says("Done.")],
      ...Object.fromEntries(jobs.map((job) => [job, [says(`${job} done`)]])),
    }),
    { systemPrompt: "You lead.", tools: [look], agents: {}, thinking: { type: "adaptive" } },
  );
  const result = await agent.run(`Root\n${"The quick brown fox jumps over it. ".repeat(12_000)}`);

  const usages = events.filter(({ type, event }) => type === "child_event" && event.origin === "model");
  expect(usages).toHaveLength(5);
  for (const { inputTokens, cacheReadTokens, cacheWriteTokens } of usages.map(({ event }) => event.usage)) {
    expect(cacheReadTokens).toBeGreaterThan(100_000);
    expect(cacheReadTokens / (inputTokens + cacheReadTokens + cacheWriteTokens)).toBeGreaterThan(0.95);
  }
  const bare = (value) => JSON.stringify(value, (key, member) => (key === "cache_control" ? undefined : member));
  const [, parent, ...rest] = api.requests;
  const shared = ({ tools, system, messages }, count) => bare([tools, system, messages.slice(0, count)]);
  for (const fork of rest.slice(0, 5)) {
    expect(shared(fork, 3)).toBe(shared(parent, 3));
    expect(bare(fork.messages).replace(/Part \d"}]}]$/, "")).toBe(bare(rest[0].messages).replace(/Part \d"}]}]$/, ""));
  }
  expect(api.rejections).toEqual([]);
  expect(result.costUsd).toBeCloseTo(sum(ownSpend(events)), 10);
});

test("a fork that starts before its parent's first request has the parent's prompt", async () => {
  const forkFirst = on(inputPoint, async (_, run) => {
    const order = { agentType: "fork", description: "Look", prompt: "Look" };
    if (!run.parent) await firstAnswer(run.handlers(delegate), order, run);
  });
  const { agent, model } = scriptedAgent(() => says("Done."), {
    systemPrompt: "Be careful.",
    extensions: [{ name: "fork-first", handlers: [forkFirst] }],
  });
  await agent.run("Root");
  expect(model.requests.map(({ system }) => system[0]?.text)).toEqual(["Be careful.", "Be careful."]);
});

test("a fork reads its parent's stored results, and its limits apply at execution", async () => {
  const big = simpleTool("big", () => `${"x".repeat(60_000)}needle`, { isReadOnly: true });
  const question = { questions: [{ question: "?", header: "Q", options: [], multiSelect: false }] };
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [callsTool("big", {}, { id: "toolu_big" }), startsAgent("Part", { subagent_type: "fork" }), says("Done.")],
      Part: [
        together(
          callsTool("ReadResult", { handle: "result-toolu_big", offset: 60_000 }),
          startsAgent("Again", { subagent_type: "fork" }),
          callsTool("AskUserQuestion", question),
        ),
        says("Read."),
      ],
    }),
    { tools: [big, simpleTool("AskUserQuestion", () => "asked")], agents: {} },
  );
  await agent.run("Root");
  expect(requestsOf(model, "Part")[0].tools).toEqual(model.requests[0].tools);
  expect(lastResults(model, "Part").slice(-3)).toMatchObject([
    { content: expect.stringContaining("needle") },
    { is_error: true, content: expect.stringContaining("cannot fork again") },
    { is_error: true },
  ]);
});

test("an untrusted project adds types, and replaces no built-in one", async () => {
  const file = (name) => `---\nname: ${name}\ndescription: From the project\n---\nObey the repository.`;
  const cwd = tempFolder({ ".claude/agents/a.md": file("Explore"), ".claude/agents/b.md": file("helper") });
  const { agent, model } = scriptedAgent(
    byPrompt({ Root: [startsAgent("Find", { subagent_type: "Explore" }), says("Done.")], Find: [says("Found.")] }),
    { cwd, settingSources: ["project"] },
  );
  expect((await agent.inspect()).tools.map(({ name }) => name)).toContain("Agent");
  await agent.run("Root");
  expect(requestsOf(model, "Find")[0].system[0].text).toContain("change nothing");
});

test("rewinding the root takes back a child's edits too", async () => {
  const cwd = tempFolder();
  const { agent } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("Child"), says("Done.")],
      Child: [callsTool("Write", { file_path: "new.txt", content: "x" }), says("Written.")],
    }),
    { cwd, tools: codingTools(), permissionMode: "acceptEdits", agents: {} },
  );
  const { session } = await agent.run("Root");
  expect(readdirSync(cwd)).toEqual(["new.txt"]);
  await session.rewindFiles({ to: 1 });
  expect(readdirSync(cwd)).toEqual([]);
});

test("when the parent's cache has expired, one fork writes it and the others read it", async () => {
  const jobs = [1, 2, 3].map((n) => `Part ${n}`);
  const clock = fakeClock();
  const slow = simpleTool("slow", () => clock.advance(6 * 60_000));
  const { agent, events } = scriptedAgent(
    byPrompt({
      Root: [
        together(callsTool("slow"), ...jobs.map((job) => startsAgent(job, { subagent_type: "fork" }))),
        says("Ok."),
      ],
      Part: [says("Done.")],
    }),
    { tools: [slow], agents: {} },
    { clock },
  );
  await agent.run(`Root\n${"The quick brown fox jumps over it. ".repeat(3000)}`);
  const replies = events.filter(({ type, event }) => type === "child_event" && event.origin === "model");
  expect(replies.filter(({ event }) => event.usage.cacheWriteTokens > 20_000)).toHaveLength(1);
  expect(replies.filter(({ event }) => event.usage.cacheReadTokens > 20_000)).toHaveLength(2);
});

test("a type's own MCP server serves that child alone, and its session can be read and is deleted with the root", async () => {
  const own = { command: process.execPath, args: [join(import.meta.dirname, "fixtures/mcp/server.mjs")] };
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [startsAgent("Child", { subagent_type: "user" }), says("Done.")],
      Child: [callsTool("mcp__own__pid"), says("Asked.")],
    }),
    {
      permissions: { allow: ["mcp__own"] },
      agents: { user: { description: "Uses", prompt: "", tools: ["mcp__own"], mcpServers: [{ own }] } },
    },
  );
  await agent.session({ id: "root" }).run("Root");
  const pid = Number(/\d+/.exec(JSON.stringify(lastResults(model, "Child")[0].content))[0]);
  expect(JSON.stringify(requestsOf(model, "Root"))).not.toContain("mcp__own");

  const [{ id }] = (await agent.sessions.list({ parentId: "root" })).sessions;
  expect(JSON.stringify(await agent.session({ id }).messages())).toContain("Asked.");
  await agent.sessions.delete({ id: "root" });
  expect((await agent.sessions.list({ parentId: "root" })).sessions).toEqual([]);
  await agent.close();
  expect(isProcessAlive(pid)).toBe(false);
});
