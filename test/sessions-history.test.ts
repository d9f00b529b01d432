import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { memoryStore } from "halyard";
import { codingTools } from "halyard/coding";
import { askModel } from "halyard/core";
import { fileStore } from "halyard/file-store";
import { callsTool, says, thinks, together } from "halyard/testing";
import { toolResult } from "halyard/tools";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { gate, logOf, obedient, occurrences } from "./support/sessions.js";

const lastSeq = async (session) => (await logOf(session)).at(-1).seq;
const read = (file_path) => callsTool("Read", { file_path });
const write = (file_path, content) => callsTool("Write", { file_path, content });
const edit = (file_path, old_string, new_string) => callsTool("Edit", { file_path, old_string, new_string });

function coder(files, script, options = {}) {
  const cwd = tempFolder(files);
  const booted = scriptedAgent(script, { cwd, tools: codingTools(), permissionMode: "bypassPermissions", ...options });
  const path = (name) => join(cwd, name);
  return {
    ...booted,
    path,
    session: booted.agent.session({ id: "s" }),
    text: (name) => readFileSync(path(name), "utf8"),
  };
}

describe("fork", () => {
  test("shares its parent's prefix byte for byte, and then goes its own way", async () => {
    const { agent, model } = scriptedAgent(() => together(thinks("Hm"), says("Ok")), {
      systemPrompt: "Be careful. ".repeat(400),
    });
    const parent = agent.session();
    await parent.setPermissionMode("plan");
    await parent.run("One", { requestId: "r" });
    const at = await lastSeq(parent);
    await parent.run("Two");
    const fork = await parent.fork({ at });
    expect(JSON.stringify((await logOf(fork)).slice(0, at))).toBe(JSON.stringify((await logOf(parent)).slice(0, at)));

    await fork.setPermissionMode("default");
    const { usage } = await fork.run("Other", { requestId: "r" });
    const [, second, forked] = model.requests.map(({ system, tools, messages }) =>
      JSON.stringify([system, tools, messages.slice(0, 2)]),
    );
    expect(forked).toBe(second);
    expect(usage.cacheReadTokens).toBeGreaterThan(0);
    expect([occurrences(await fork.messages(), "Two"), occurrences(await parent.messages(), "Other")]).toEqual([0, 0]);
    expect(await fork.audit()).toContainEqual(expect.objectContaining({ type: "mode_changed", mode: "default" }));
  });

  test("at any entry gives a valid history and never runs the parent's calls or queued prompts", async () => {
    const { tool, entered, open } = gate({ isDestructive: true });
    const { agent, eventsOf } = scriptedAgent(obedient(), { tools: [tool] });
    const parent = agent.session();
    const { approvals } = await parent.run("wait");
    await parent.respond(approvals[0].id, { behavior: "allow" });
    const resumed = parent.resume();
    await entered;
    const queued = await parent.start("Queued");
    open();
    await Promise.all([resumed, queued.result]);
    for (let at = await lastSeq(parent); at > 0; at--) {
      const fork = await parent.fork({ at });
      expect(await fork.approvals()).toEqual([]);
      expect((await fork.run("New")).text).toBe("Re: New");
    }
    expect(eventsOf("tool_started")).toHaveLength(1);
    expect(eventsOf("run_started").filter(({ requestId }) => requestId === queued.requestId)).toHaveLength(1);
  });

  test("keeps stored results and checkpoints after its parent is deleted", async () => {
    const big = simpleTool("big", () => `${"x".repeat(40_000)}needle${"x".repeat(40_000)}`);
    const { agent, model, session, text } = coder(
      { "a.txt": "old" },
      [
        together(callsTool("big", {}, { id: "b" }), read("a.txt"), write("a.txt", "new")),
        says("Ok"),
        callsTool("ReadResult", { handle: "result-b", pattern: "needle" }),
        says("Ok"),
      ],
      { store: fileStore(tempFolder()), tools: [big, ...codingTools()] },
    );
    await session.run("Go");
    const fork = await session.fork({ id: "f" });
    await agent.sessions.delete({ id: "s" });
    await fork.run("Find it");
    expect(resultsIn(model.requests.at(-1)).at(-1).content).toContain("offset 40000");
    await fork.rewindFiles({ to: 0 });
    expect(text("a.txt")).toBe("old");
  });

  test("refuses a place that does not exist, and an id that does", async () => {
    const { agent } = scriptedAgent(obedient());
    const session = agent.session({ id: "s" });
    await expect(session.fork()).rejects.toMatchObject({ code: "session_not_found" });
    await session.run("Go");
    for (const at of [0, 1.5, 999, "2"]) await expect(session.fork({ at })).rejects.toThrow("`at` must be");
    await expect(session.fork({ id: "s" })).rejects.toThrow("already a session");
  });
});

describe("rewindFiles", () => {
  test("restores exact bytes, removes what was created, tells the model, and can itself be undone", async () => {
    const original = Buffer.concat([Buffer.from("one\r\ntwo\r\ncaf"), Buffer.from([0xe9])]);
    const { session, model, path, text } = coder({ "a.txt": original, "empty.txt": "" }, [
      together(read("a.txt"), read("empty.txt"), edit("a.txt", "one", "1")),
      says("Ok"),
      together(edit("a.txt", "two", "two two"), write("new/b.txt", "B"), write("empty.txt", "E")),
      says("Ok"),
      says("Noted"),
    ]);
    await session.run("First");
    const middle = await lastSeq(session);
    await session.run("Second");
    const end = await lastSeq(session);

    const all = { restored: ["a.txt", "new/b.txt", "empty.txt"].map(path), refused: [] };
    expect(await session.rewindFiles({ to: middle, dryRun: true })).toEqual(all);
    expect(text("new/b.txt")).toBe("B");
    expect(await session.rewindFiles({ to: middle })).toEqual(all);
    expect([text("a.txt").slice(0, 8), existsSync(path("new/b.txt")), text("empty.txt")]).toEqual([
      "1\r\ntwo\r\n",
      false,
      "",
    ]);
    expect(await session.rewindFiles({ to: 0 })).toEqual({ restored: [path("a.txt")], refused: [] });
    expect(readFileSync(path("a.txt"))).toEqual(original);
    await session.rewindFiles({ to: end });
    expect([text("a.txt").slice(0, 10), text("new/b.txt")]).toEqual(["1\r\ntwo two", "B"]);
    await session.run("And?");
    expect(occurrences(model.requests.at(-1), "has undone")).toBe(3);
  });

  test("refuses files that someone else changed, removed or replaced with a link, and restores the rest", async () => {
    const names = ["after", "between", "gone", "linked", "mine"];
    const { session, path, text } = coder({ ...Object.fromEntries(names.map((name) => [name, "old"])), other: "new" }, [
      together(...names.map(read), ...names.map((name) => write(name, "new"))),
      says("Ok"),
      together(read("between"), edit("between", "new", "newer")),
      says("Ok"),
    ]);
    await session.run("Go");
    writeFileSync(path("between"), "new, and theirs");
    await session.run("More");
    writeFileSync(path("after"), "theirs");
    rmSync(path("gone"));
    rmSync(path("linked"));
    symlinkSync(path("other"), path("linked"));

    const { restored, refused } = await session.rewindFiles({ to: 0 });
    expect([restored, refused.map(({ path }) => path)]).toEqual([[path("mine")], names.slice(0, 4).map(path)]);
    expect(["after", "between", "other", "mine"].map(text)).toEqual(["theirs", "newer, and theirs", "new", "old"]);
  });

  test("is refused during a run, and without a place to go back to", async () => {
    const { tool, entered, open } = gate();
    const session = scriptedAgent(obedient(), { tools: [tool] }).agent.session();
    const running = session.run("wait");
    await entered;
    await expect(session.rewindFiles({ to: 0 })).rejects.toMatchObject({ code: "session_busy" });
    open();
    await running;
    await expect(session.rewindFiles({})).rejects.toThrow("`to` must be");
  });
});

describe("audit", () => {
  async function refunded(text) {
    const refund = simpleTool("refund", () => model.deps.clock.sleep(1500).then(() => text), {
      isDestructive: true,
      renderToolUseMessage: () => text,
    });
    const { agent, model } = scriptedAgent([together(says(text), callsTool("refund", { text })), says("Done")], {
      tools: [refund],
    });
    const session = agent.session({ id: text });
    const { approvals } = await session.run(text, { by: "ann", requestId: text });
    await session.respond(approvals[0].id, { behavior: "allow", by: `bob ${text}` });
    await model.deps.clock.sleep(60_000);
    return session.resume();
  }

  test("says who asked, who decided, what ran, for how long and at what cost", async () => {
    const { session, costUsd } = await refunded("A7");
    const records = (await session.exportAudit())
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(records).toEqual(await session.audit());
    const timeOf = (kind) => Date.parse(records.find(({ type }) => type === kind).time);
    expect(timeOf("run_resumed") - timeOf("approval_answered")).toBe(60_000);
    expect(records.filter(({ type }) => type !== "note")).toMatchObject([
      { type: "run_started", by: "ann" },
      { type: "prompt", by: "ann", text: "A7" },
      { type: "reply" },
      { type: "decision", behavior: "ask", source: "tool" },
      { type: "approval_requested", input: { text: "A7" } },
      { type: "run_ended", status: "paused" },
      { type: "approval_answered", behavior: "allow", by: "bob A7" },
      { type: "run_resumed" },
      { type: "decision", behavior: "allow", source: "user", by: "bob A7" },
      { type: "tool_started", toolName: "refund" },
      { type: "tool_finished", durationMs: 1500, didRun: true },
      { type: "reply", text: "Done" },
      { type: "run_ended", status: "completed", costUsd },
    ]);
  });

  test("keeps all content as text in the timeline", async () => {
    const page = async (text) => (await refunded(text)).session.exportAudit({ format: "html" });
    const tags = (html) => html.match(/<[^>]*>/g);
    const hostile = await page(`</pre></title><script>alert(1)</script><img src=x onerror="alert(1)">\u202e`);
    expect(tags(hostile)).toEqual(tags(await page("plain")));
    expect(hostile).not.toContain("\u202e");
  });
});

describe("redact", () => {
  const redact = (text) => text.replaceAll(/sk-\w+/g, "[key]");

  test("keeps secrets out of the store, requests and events", async () => {
    const folder = tempFolder();
    const { tool, entered, open } = gate();
    const leak = simpleTool("leak", async (_, { progress, run }) => {
      progress({ line: "sk-progress" });
      await askModel(run, { purpose: "side", system: "Answer.", prompt: "sk-side" });
      return toolResult({
        content: `${"x ".repeat(998)}sk-atthecut ${"y ".repeat(40_000)} sk-deep ${"z ".repeat(9000)}`,
        data: { key: ["sk-data"] },
      });
    });
    const fails = simpleTool("fails", () => Promise.reject(new Error("sk-error")));
    const script = obedient({ "Go [key]": together(callsTool("leak"), callsTool("fails"), callsTool("wait")) });
    const { agent, model, events } = scriptedAgent(script, {
      redact,
      store: fileStore(folder),
      tools: [leak, fails, tool],
    });
    const session = agent.session();
    const document = { type: "document", source: { type: "text", media_type: "text/plain", data: "sk-document" } };
    await session.start([document, { type: "text", text: "Go sk-prompt" }]);
    await entered;
    await session.steer("Use sk-steer");
    const queued = await session.start("Then sk-queued");
    open();
    expect((await queued.result).text).toBe("Re: Then [key]");

    const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"));
    expect(stored.some((text) => text.includes("y  [key] z"))).toBe(true);
    expect(model.requests.map(({ purpose }) => purpose)).toContain("side");
    expect(JSON.stringify([stored, model.requests, events]).match(/\bsk-\w*/g)).toBeNull();
  });

  test("covers what an approver says in refusing", async () => {
    const store = memoryStore();
    const tools = [simpleTool("wait", () => 1, { isDestructive: true })];
    const { agent, model } = scriptedAgent(obedient(), { redact, store, tools });
    const { session, approvals } = await agent.run("wait");
    await session.respond(approvals[0].id, { behavior: "deny", message: "Use sk-other" });
    await session.resume();
    expect(resultsIn(model.requests[1])[0].content).toBe("Permission denied. Use [key]");
    expect(occurrences([await logOf(session), await store.inbox({ tenant: "", id: session.id }, 0)], "sk-")).toBe(0);
  });

  test.each(["respond", "canUseTool"])("covers answers to questions that are given by %s", async (way) => {
    const store = memoryStore();
    const questions = [{ question: "Which key?", options: [{ label: "a" }, { label: "b" }] }];
    const answer = { behavior: "allow", updatedInput: { questions, answers: { "Which key?": "Use sk-mine" } } };
    const { agent, model, events } = scriptedAgent([callsTool("AskUserQuestion", { questions }), says("Ok")], {
      redact,
      store,
      tools: codingTools(),
      canUseTool: () => (way === "respond" ? { behavior: "pause" } : answer),
    });
    const { session, approvals } = await agent.run("Go");
    for (const { id } of approvals) await session.respond(id, answer);
    await session.resume();
    expect(resultsIn(model.requests[1])[0].content).toBe("Which key?\nAnswer: Use [key]");
    const inbox = await store.inbox({ tenant: "", id: session.id }, 0);
    expect(occurrences([await logOf(session), inbox, events], "sk-mine")).toBe(0);
  });

  test.each([
    ["the model's input, which runs again after a crash", undefined, ["sk-own", "sk-own"]],
    ["an input that a hook gave, which cannot", { key: "sk-hooked" }, ["sk-hooked"]],
  ])("covers the start of a call with %s", async (_, updatedInput, keysUsed) => {
    const call = vi.fn(() => "Ok");
    const store = memoryStore();
    const rewrite = () => ({ hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput } });
    const { agent, eventsOf } = scriptedAgent([callsTool("use", { key: "sk-own" }), says("Ok"), says("Ok")], {
      redact,
      store,
      tools: [
        simpleTool("use", call, { isReadOnly: true, isConcurrencySafe: false, renderToolUseMessage: ({ key }) => key }),
      ],
      hooks: { PreToolUse: [{ hooks: [rewrite] }] },
    });
    const { session } = await agent.run("Go");
    const [started] = eventsOf("tool_started");
    expect(started).toMatchObject({ input: { key: "[key]" }, summary: "[key]" });
    expect(occurrences(await logOf(session), "sk-hooked")).toBe(0);

    const crashed = await store.acquire({ tenant: "", id: "crashed" });
    await crashed.append((await logOf(session)).slice(0, started.seq));
    await crashed.release();
    await agent.session({ id: "crashed" }).resume();
    expect(call.mock.calls.map(([{ key }]) => key)).toEqual(keysUsed);
  });

  test("knows a secret that a tool's cut would part", async () => {
    const key = `sk-${"S".repeat(40)}`;
    const lineWith = (start) => `${"x".repeat(start - 1)} ${key} ${"y".repeat(9000)}\n`;
    const files = { "read.txt": lineWith(1980), "grep.txt": lineWith(380), "edit.txt": `a  ${lineWith(1980)}` };
    const calls = [
      read("read.txt"),
      callsTool("Grep", { pattern: "x", path: "grep.txt", output_mode: "content" }),
      read("edit.txt"),
      edit("edit.txt", "a x", "b"),
      callsTool("Bash", { command: `yes ${key} | head -30000` }),
    ];
    const store = memoryStore();
    const putBlob = vi.spyOn(store, "putBlob");
    const whole = (text) => text.replaceAll(/sk-S{40}/g, "[key]");
    const { session, model } = coder(files, [...calls, says("Ok")], { redact: whole, store });
    await session.run("Go");
    const results = resultsIn(model.requests.at(-1)).map(({ content }) => content);
    expect(results[0]).toMatch(/^1\tx{1979} {2}\[\d+ more bytes/);
    expect(results[1]).toMatch(/^grep.txt:1:x{379} {2}\[\.\.\. omitted/);
    expect(putBlob.mock.calls[0][2]).toContain("bytes of output are left out");
    expect(occurrences([results, putBlob.mock.calls], "SS")).toBe(0);
  });

  test("leaves the model's blocks as they are in the log, and redacts them in exports", async () => {
    const call = vi.fn();
    const reply = together(thinks("sk-thought"), says("sk-said"), callsTool("use", { key: "sk-input" }));
    const { agent, model } = scriptedAgent([reply, says("Ok")], {
      redact,
      store: memoryStore(),
      tools: [simpleTool("use", call)],
    });
    const { session } = await agent.run("Go");
    expect(occurrences(model.requests[1].messages[1], "sk-")).toBe(3);
    expect(call.mock.calls[0][0]).toEqual({ key: "sk-input" });
    for (const format of ["jsonl", "html"]) {
      expect((await session.exportAudit({ format })).match(/sk-|\[key\]/g)).toEqual(["[key]", "[key]"]);
    }
  });

  test.each([() => undefined, () => JSON.parse("{")])("withholds the text if it is broken: %#", async (broken) => {
    const { agent, model } = scriptedAgent([says("Ok")], { redact: broken });
    await agent.run("sk-prompt");
    expect(model.requests[0].messages[0].content.at(-1).text).toBe("[withheld: redaction failed]");
  });
});

describe("a long history", () => {
  const risky = simpleTool("risky", () => "Done", { isDestructive: true });

  test("latestRun says where the last run stands and lies", async () => {
    const { agent } = scriptedAgent([says("One"), callsTool("risky", {}), says("Two")], { tools: [risky] });
    const session = agent.session({ id: "s" });
    expect(await session.latestRun()).toBeUndefined();
    await session.run("First");
    const { approvals } = await session.run("Second");
    const { runId, seq: startSeq } = (await logOf(session)).findLast(({ type }) => type === "run_started");
    expect(await session.latestRun()).toEqual({ runId, status: "paused", startSeq, lastSeq: await lastSeq(session) });

    await session.respond(approvals[0].id, { behavior: "allow" });
    await session.resume();
    const endSeq = await lastSeq(session);
    await session.undoCollapse();
    expect(await lastSeq(session)).toBeGreaterThan(endSeq);
    expect(await session.latestRun()).toEqual({ runId, status: "completed", startSeq, lastSeq: endSeq });
  });

  test("is not read again to list, answer and resume an approval", async () => {
    const store = memoryStore();
    const script = [...Array.from({ length: 20 }, () => says("Ok")), callsTool("risky", {}), says("Done")];
    const { agent } = scriptedAgent(script, { store, tools: [risky] });
    const session = () => agent.session({ id: "s" });
    for (let run = 0; run < 21; run++) await session().run("Go");

    const reads = vi.spyOn(store, "read");
    const [{ id }] = await session().approvals();
    await session().respond(id, { behavior: "allow" });
    expect(await session().resume()).toMatchObject({ status: "completed", text: "Done" });
    expect((await Promise.all(reads.mock.results.map(({ value }) => value))).flat().length).toBeLessThan(10);
  });
});
