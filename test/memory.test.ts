import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { memoryStore } from "halyard";
import { deferred } from "halyard/core";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, sharedData, simpleTool, tempFolder } from "./support/index.js";

const NOTHING = says('{"save":[],"forget":[]}');
const note = (description, body = description, modified = "2026-12-02T00:00:00Z") =>
  `---\nname: x\ndescription: ${description}\ntype: feedback\nmodified: ${modified}\n---\n${body}\n`;
const sent = (request) => JSON.stringify(request.messages);

/** `turns` answer the conversation in order, and `side` answers other requests by purpose. */
async function remembering({ files = {}, turns = [], side = {}, ...options } = {}) {
  const script = (input) => {
    const step = input.purpose === "turn" ? (turns.shift() ?? says("Ok")) : (side[input.purpose] ?? NOTHING);
    return typeof step === "function" ? step(input) : step;
  };
  const built = scriptedAgent(script, { cwd: tempFolder(), memory: { dir: tempFolder() }, ...options });
  const folder = await built.agent.memoryFolder();
  fs.mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(folder, name), content);
  const requests = (purpose) => built.model.requests.filter((request) => request.purpose === purpose);
  return { ...built, folder, requests, read: (name) => fs.readFileSync(join(folder, name), "utf8") };
}

/** A turn that lasts until the search for memories has warned of `broken.md`, and so has read the folder. */
const untilSearched = (agent) => {
  const searched = deferred();
  agent.on("warning", ({ code }) => code === "memory_unreadable" && searched.resolve());
  return searched.promise.then(() => new Promise((resolve) => setTimeout(resolve, 50)));
};

test("the index is in the first request; a relevant memory follows once, with its age; a bad file costs only itself", async () => {
  let searched;
  const { agent, requests, eventsOf } = await remembering({
    files: {
      "MEMORY.md": "\ufeff- [deploys](deploys.md): how to deploy\r\n",
      "deploys.md": Buffer.from(`\ufeff${note("Deploying: never on Fridays", "Ask Ops first.")}`, "utf16le"),
      "colours.md": note("Prefers dark themes"),
      "broken.md": "x".repeat(100_000),
    },
    turns: [callsTool("wait"), says("Ok"), callsTool("wait")],
    tools: [simpleTool("wait", () => searched)],
  });
  const session = agent.session();
  for (const prompt of ["Deploy the app", "Deploy again"]) {
    searched = untilSearched(agent);
    await session.run(prompt);
  }
  expect(sent(requests("turn")[0])).toContain("how to deploy");
  expect(sent(requests("turn")[0])).not.toContain("Ask Ops");
  expect(sent(requests("turn")[1])).toMatch(/deploys \(feedback, saved 30 days ago\).*Ask Ops first/);
  expect(sent(requests("turn").at(-1)).match(/Ask Ops first|dark themes/g)).toEqual(["Ask Ops first"]);
  expect(eventsOf("warning")[0].message).toMatch(/broken.md.*65536 bytes/);
});

test("the Memory tool saves, finds and forgets, and keeps what people wrote in the index", async () => {
  const save = (body) =>
    callsTool("Memory", { action: "save", name: "tabs", type: "user", description: 'Likes "tabs":\nalways', body });
  const { agent, requests, read, folder } = await remembering({
    files: { "MEMORY.md": "# Mine" },
    turns: [
      save("First"),
      save("Second"),
      callsTool("Memory", { action: "search", query: "tab" }),
      callsTool("Memory", { action: "read", name: "tabs" }),
      callsTool("Memory", { action: "read", name: "../../secret" }),
      says("Ok"),
      callsTool("Memory", { action: "forget", name: "tabs" }),
    ],
  });
  await agent.run("Remember");
  expect(read("MEMORY.md")).toBe('# Mine\n- [tabs](tabs.md): Likes "tabs": always\n');
  expect(resultsIn(requests("turn").at(-1)).slice(2)).toMatchObject([
    { content: 'tabs: Likes "tabs": always' },
    { content: expect.stringMatching(/saved today.*Second$/s) },
    { is_error: true },
  ]);
  await agent.run("Forget");
  expect(read("MEMORY.md")).toBe("# Mine\n");
  expect(fs.readdirSync(join(folder, ".trash"))).toHaveLength(2);
});

test("after a run, memories are extracted without delaying it, from the conversation and not from tool output", async () => {
  const gate = deferred();
  const store = memoryStore();
  const draft = { name: "uses-pnpm", type: "feedback", description: "Use pnpm", body: "Never npm." };
  const { agent, requests, read } = await remembering({
    store,
    files: { "unseen.md": note("Zebra facts") },
    turns: [callsTool("page")],
    tools: [simpleTool("page", () => "PLANTED")],
    side: {
      memory_extraction: () => gate.promise.then(() => says(JSON.stringify({ save: [draft], forget: ["unseen"] }))),
    },
  });
  const { sessionId } = await agent.run("Always use pnpm");
  gate.resolve();
  await agent.close();

  expect(read("uses-pnpm.md")).toContain("Never npm.");
  expect(read("unseen.md")).toContain("Zebra");
  expect(requests("memory_extraction")).toMatchObject([{ model: "claude-haiku-5-5" }]);
  expect(sent(requests("memory_extraction")[0])).toMatch(/^(?!.*PLANTED).*Always use pnpm/);
  expect(await store.inbox({ tenant: "", id: sessionId }, 0)).toMatchObject([
    { entry: { purpose: "memory_extraction" } },
  ]);
});

test("an answer that cannot be used changes nothing, and warns", async () => {
  const { agent, folder, eventsOf } = await remembering({
    side: { memory_extraction: says('{"save":[{"name":"../x"}]}') },
  });
  await agent.run("Hi");
  await agent.close();
  expect(fs.readdirSync(folder)).toEqual([]);
  expect(eventsOf("warning")).toMatchObject([{ code: "memory_not_updated" }]);
});

test("consolidation merges duplicates and drops stale memories, at most once a day", async () => {
  const files = Object.fromEntries(Array.from({ length: 10 }, (_, n) => [`m${n}.md`, note(`Fact ${n}`)]));
  const merged = { name: "m0", type: "feedback", description: "Facts 0 and 1", body: "Both." };
  const { agent, folder, requests, read } = await remembering({
    files,
    side: { memory_consolidation: says(JSON.stringify({ save: [merged], forget: ["m0", "m1", "m9"] })) },
  });
  await agent.run("One");
  await vi.waitFor(() => expect(fs.readdirSync(join(folder, ".trash"))).toHaveLength(3));
  await agent.run("Two");
  await agent.close();
  expect(fs.readdirSync(folder).filter((name) => /^m\d/.test(name))).toHaveLength(8);
  expect(read("m0.md")).toContain("Both.");
  expect(requests("memory_consolidation")).toHaveLength(1);
});

test("no two folders or tenants share a memory, and a worktree shares its repository's", async () => {
  const root = tempFolder({ "a/b-c/f": "", "a/b/c/f": "", "fake/f": "" });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b.example", ...args], {
      cwd: join(root, "a/b-c"),
      stdio: "pipe",
    });
  git("init");
  git("commit", "--allow-empty", "-m", "first");
  git("worktree", "add", join(root, "tree"));
  fs.copyFileSync(join(root, "tree/.git"), join(root, "fake/.git"));
  const { agent } = await remembering();
  const folderOf = (path, tenant?) => agent.memoryFolder({ cwd: join(root, path), tenant });

  const first = await folderOf("a/b-c");
  const others = [
    await folderOf("a/b/c"),
    await folderOf("fake"),
    await folderOf("a/b-c", "../x"),
    await folderOf("a/b-c", "..%2Fx"),
  ];
  expect(new Set([first, ...others]).size).toBe(5);
  expect([await folderOf("tree"), await folderOf("a/b-c")]).toEqual([first, first]);
  expect(first).toContain(`${join(root, "a/b-c").replace(/[^a-z0-9]/gi, "-")}/memory`);
});

test("session notes are kept up in the background, from what is new", async () => {
  const notes = vi.fn(() => says(`Notes ${notes.mock.calls.length}`));
  const { agent, requests, eventsOf } = await remembering({
    turns: Array.from({ length: 5 }, (_, n) => callsTool("big", { n })),
    tools: [
      simpleTool("big", ({ n }) => new Promise((resolve) => setTimeout(resolve, 20, `part${n} ${"x".repeat(31_000)}`))),
    ],
    side: { session_notes: notes },
  });
  const { costBreakdown } = await agent.run("Never touch prod");
  const [first, second] = requests("session_notes").map(sent);
  expect(first).toMatch(/Never touch prod.*part0.*part1/);
  expect(second).toMatch(/^(?!.*part1).*Notes 1.*part2.*part3/);
  expect(eventsOf("state_changed").at(-1).state.sessionNotes.text).toBe("Notes 2");
  expect(costBreakdown.session_notes).toBeGreaterThan(0);
});

describe.runIf(sharedData)("real memory files", () => {
  test("load with their type and description", async () => {
    const corpus = join(sharedData, "corpus/memory");
    const names = fs.readdirSync(corpus).filter((name) => !name.includes("index"));
    const { agent, requests } = await remembering({
      files: Object.fromEntries(names.map((name) => [name, fs.readFileSync(join(corpus, name))])),
      turns: names.map((name) => callsTool("Memory", { action: "read", name })),
    });
    await agent.run("Hi");
    const results = resultsIn(requests("turn").at(-1));
    expect(results).toHaveLength(2);
    for (const [index, name] of names.entries()) {
      const text = fs.readFileSync(join(corpus, name), "utf8");
      expect(results[index].content).toContain(
        `(${/type: (\w+)/.exec(text)[1]}, saved today)\n${/^description: (.*)/m.exec(text)[1]}`,
      );
    }
  });
});
