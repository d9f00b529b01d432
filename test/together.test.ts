import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codingTools } from "halyard/coding";
import { visiblePdfPages } from "halyard/core";
import { fileStore } from "halyard/file-store";
import { callsTool, fakeClock, fault, says } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { fixtureServer } from "./support/mcp.js";

vi.setConfig({ testTimeout: 60_000 });

async function approveAll(session) {
  for (const { id } of await session.approvals()) await session.respond(id, { behavior: "allow" });
}

function textIn(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  return paths.map((path) => (statSync(path).isFile() ? readFileSync(path, "utf8") : "")).join("\n");
}

test("LOOP-4: a steer during a retry wait is in the request that follows the wait, once", async () => {
  const clock = fakeClock();
  const script = [fault.overloaded(), fault.overloaded(), says("Stopped.")];
  const { agent, model, eventsOf } = scriptedAgent(script, { deps: { clock } });
  const session = agent.session();
  const running = session.run("Delete the old rows");
  await vi.waitFor(() => expect(eventsOf("retry_scheduled")).toHaveLength(1));
  await session.steer("Do not delete");
  await vi.waitFor(() => expect(eventsOf("input_queued")).toHaveLength(1));
  await clock.advance(1000);
  await vi.waitFor(() => expect(eventsOf("retry_scheduled")).toHaveLength(2));
  await clock.advance(2000);
  expect(await running).toMatchObject({ text: "Stopped.", turns: 1 });
  expect(model.requests.map((request) => JSON.stringify(request).split("Do not delete").length - 1)).toEqual([0, 1, 1]);
});

test("an approved MCP call runs after a restart, though its server is slow to start", async () => {
  const [{ entry, pids }, folder] = [fixtureServer("gated"), tempFolder()];
  const boot = (script, startupWaitMs: number) =>
    scriptedAgent(script, { store: fileStore(folder), mcpServers: { slow: entry }, mcp: { startupWaitMs } });
  writeFileSync(entry.env.GATE, "");
  const first = boot([callsTool("mcp__slow__pid")], 30_000);
  expect((await first.agent.session({ id: "s" }).run("Hi")).status).toBe("paused");
  await first.agent.close();

  rmSync(entry.env.GATE);
  const { agent, model } = boot([says("Done.")], 1);
  const session = agent.session({ id: "s" });
  await approveAll(session);
  const resumed = session.resume();
  await vi.waitFor(() => expect(pids()).toHaveLength(2), 30_000);
  writeFileSync(entry.env.GATE, "");
  await resumed;
  expect(JSON.stringify(resultsIn(model.requests[0])[0].content)).toContain(`"${pids()[1]}"`);
});

test("redaction covers a skill's arguments, instructions, and the wishes for a summary", async () => {
  const [cwd, folder] = [tempFolder({ "CLAUDE.md": "The key is SECRET." }), tempFolder()];
  const { agent, model } = scriptedAgent(() => says("Done."), {
    cwd,
    store: fileStore(folder),
    settingSources: ["project"],
    settingRoots: { ceiling: cwd },
    skills: [{ name: "rotate", description: "Rotates a key", body: "Rotate $ARGUMENTS" }],
    expandInput: true,
    redact: (text) => text.replaceAll("SECRET", "[key]"),
  });
  const session = agent.session();
  await session.run("/rotate SECRET");
  await session.compact("Keep SECRET");
  await session.run("Go on");
  const [sent, stored] = [JSON.stringify(model.requests), textIn(folder)];
  expect(sent + stored).not.toContain("SECRET");
  expect(sent).toContain("Keep [key]");
  expect(JSON.stringify(model.requests.at(-1))).toMatch(/The key is \[key\].*Rotate \[key\]/);
  expect(sent).not.toContain("Update to");
});

test("a fork keeps the guards that were added to its original", async () => {
  const pay = vi.fn(() => "Paid");
  const { agent } = scriptedAgent([says("Hi"), callsTool("pay"), says("No.")], { tools: [simpleTool("pay", pay)] });
  const session = agent.session();
  session.addHooks({ PreToolUse: [{ hooks: [() => ({ decision: "block", reason: "Not here." })] }] });
  await session.run("Hi");
  expect((await (await session.fork()).run("Pay")).text).toBe("No.");
  expect(pay).not.toHaveBeenCalled();
});

test("memories are extracted from what was said before a pause", async () => {
  const turns = [callsTool("deploy"), says("Deployed.")];
  const script = ({ purpose }) => (purpose === "turn" ? turns.shift() : says('{"save":[],"forget":[]}'));
  const tools = [simpleTool("deploy", () => "ok", { isDestructive: true })];
  const { agent, model } = scriptedAgent(script, { tools, memory: { dir: tempFolder() } });
  const { session } = await agent.run("We deploy on Tuesdays only");
  await approveAll(session);
  await session.resume();
  await agent.close();
  expect(JSON.stringify(model.requests[2].messages)).toMatch(/user: We deploy on Tuesdays only.*assistant: Deployed/);
});

test("session notes are written once in a chat whose replies come sooner than they do", async () => {
  const notes = vi.fn(() => sleep(50, says("The notes")));
  const script = ({ purpose }) => (purpose === "turn" ? says("word ".repeat(7000)) : notes());
  const { agent, eventsOf } = scriptedAgent(script, {
    memory: { dir: tempFolder(), extract: false },
  });
  const session = agent.session();
  for (const prompt of ["One", "Two"]) await session.run(prompt);
  await vi.waitFor(() => expect(JSON.stringify(eventsOf("state_changed"))).toContain("The notes"));
  await session.run("Three");
  expect(notes).toHaveBeenCalledTimes(1);
  const logged = [];
  for await (const event of session.events({ follow: false })) logged.push(event.state?.sessionNotes?.text);
  expect(logged.filter(Boolean)).toEqual(["The notes"]);
});

test("a PDF that compresses its page tree is counted by its pages' streams", () => {
  const object = (dictionary: string) => `7 0 obj\n<<${dictionary}>>\nstream\nx\nendstream\nendobj\n`;
  const pages =
    object("\n/Length 587   \n/Filter /FlateDecode\n").repeat(30) + object("/Filter/FlateDecode/Length 9 0 R");
  const others = object("/Type /ObjStm /N 100 /Length 9") + object("/Length1 20 /Length 9 /Filter /FlateDecode");
  expect(visiblePdfPages(btoa(`%PDF-1.5\n${pages}${others}`))).toBe(31);
});

test("a slash command that is steered in after the run keeps its restrictions and model, for one run", async () => {
  const pay = vi.fn(() => "Paid");
  const audit = { name: "audit", description: "Audits", body: "Look only", disallowedTools: ["pay"], model: "opus" };
  const script = [says("Hi"), callsTool("pay"), says("Refused."), callsTool("pay"), says("Paid.")];
  const { agent, model } = scriptedAgent(script, {
    tools: [simpleTool("pay", pay)],
    skills: [audit],
    expandInput: true,
  });
  const session = agent.session();
  await session.run("Hi");
  await session.steer("/audit");
  expect((await session.resume()).text).toBe("Refused.");
  expect(pay).not.toHaveBeenCalled();

  await session.steer("Now pay");
  expect((await session.resume()).text).toBe("Paid.");
  expect(pay).toHaveBeenCalledTimes(1);
  expect(model.requests.map((request) => request.model.includes("opus"))).toEqual([false, true, true, false, false]);
});

test("PERM-4: a project's links do not bring a denied file to the model", async () => {
  const links = [
    "CLAUDE.md",
    "src/CLAUDE.md",
    ".claude/rules/a.md",
    ".claude/skills/a/SKILL.md",
    ".claude/commands/b.md",
  ];
  const cwd = tempFolder({ ".env": "KEY=SECRET", "src/a.ts": "", ".cursorrules": "Use tabs" });
  for (const link of links) {
    mkdirSync(dirname(join(cwd, link)), { recursive: true });
    symlinkSync(join(cwd, ".env"), join(cwd, link));
  }
  symlinkSync(join(cwd, ".cursorrules"), join(cwd, ".claude/CLAUDE.md"));
  const { agent, model } = scriptedAgent([callsTool("Read", { file_path: "src/a.ts" }), says("Done.")], {
    cwd,
    tools: codingTools(),
    permissions: { deny: ["Read(.env)"] },
    settingSources: ["project"],
    settingRoots: { ceiling: cwd },
  });
  await agent.run("Hi");
  expect(JSON.stringify(model.requests)).toContain("Use tabs");
  expect(JSON.stringify(model.requests)).not.toContain("SECRET");
});

test.each([[[]], [["Hi"]]])("a prompt that overflows the window fails only its own run, after %j", async (before) => {
  const options = { model: "claude-haiku-4-5", tools: [simpleTool("note", () => "ok")] };
  const { agent, model } = scriptedAgent(() => says("Done."), options, { expectRejections: true });
  const session = agent.session();
  for (const prompt of before) await session.run(prompt);
  await expect(session.run(`A log: ${"word ".repeat(200_000)}`)).rejects.toMatchObject({ code: "context_overflow" });
  expect((await session.run("Never mind")).text).toBe("Done.");
  expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(/A log: word.*too long to send.*history-.*Never mind/);
});
