import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codingTools } from "halyard/coding";
import { deferred } from "halyard/core";
import { callsTool, says, together } from "halyard/testing";
import { expect, test } from "vitest";
import { byPrompt, git, repository, requestsOf, startsAgent, textIn } from "./support/agents.js";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";

const isolated = (prompt) => startsAgent(prompt, { isolation: "worktree" });
const bash = (command) => callsTool("Bash", { command });
const read = (path, ...more) => readFileSync(join(path, ...more), "utf8");
const resultsOf = (model, prompt) => resultsIn(requestsOf(model, prompt).at(-1)).map(({ content }) => content);
const branchesOf = (cwd) => git(cwd, "branch", "--format=%(refname:short)").split("\n");

async function runIsolated(cwd, steps, options = {}) {
  const { agent, model, eventsOf } = scriptedAgent(
    byPrompt({ Root: [isolated("Child"), says("Done.")], Child: [...steps, says("Finished.")] }),
    { cwd, tools: codingTools(), permissionMode: "bypassPermissions", agents: {}, ...options },
  );
  await agent.run("Root");
  return { model, report: resultsOf(model, "Root")[0], data: eventsOf("tool_finished").at(-1).data };
}

test("five agents edit one file of one repository in five worktrees at once, and all of it merges", async () => {
  const numbers = [1, 2, 3, 4, 5];
  const lines = (word) => numbers.map((n) => `${word} ${n}\n\n\n`).join("");
  const cwd = repository({ "a.txt": lines("old") });
  const everyone = deferred();
  let arrived = 0;
  const meet = simpleTool("meet", () => {
    if (++arrived === 5) everyone.resolve();
    return everyone.promise;
  });
  const steps = (n) => [
    callsTool("Read", { file_path: "a.txt" }),
    callsTool("meet"),
    callsTool("Edit", { file_path: "a.txt", old_string: `old ${n}`, new_string: `new ${n}` }),
    bash(`git commit -am "Part ${n}"`),
    says("Committed."),
  ];
  const { agent, model, eventsOf } = scriptedAgent(
    byPrompt({
      Root: [together(...numbers.map((n) => isolated(`Part ${n}`))), says("Done.")],
      ...Object.fromEntries(numbers.map((n) => [`Part ${n}`, steps(n)])),
    }),
    {
      cwd,
      tools: [...codingTools(), meet],
      permissionMode: "acceptEdits",
      permissions: { allow: ["Bash(git commit *)"] },
      agents: {},
    },
  );
  expect((await agent.run("Root")).status).toBe("completed");
  expect([read(cwd, "a.txt"), git(cwd, "status", "--porcelain")]).toEqual([lines("old"), ""]);
  expect(textIn(requestsOf(model, "Part 1")[0])).toMatch(/working in .*worktrees.agent-.*Read each file again/s);

  for (const { content, data } of eventsOf("tool_finished").filter(({ toolName }) => toolName === "Agent")) {
    expect(content).toContain(`${data.worktreePath}, on the branch worktree-${data.agentId}, is kept`);
    git(cwd, "merge", "--no-edit", data.worktreeBranch);
  }
  expect(read(cwd, "a.txt")).toBe(lines("new"));
}, 20_000);

test.each([
  ["an untracked file", "echo x > notes.txt", "notes.txt"],
  ["an ignored file", "echo x > report.log", "report.log"],
  ["a changed copy", "echo more >> .env", ".env"],
  ["an unmerged commit", "git commit --allow-empty -m Work", "1 unmerged commit"],
  ["a commit behind a detached head", "git commit --allow-empty -m Work && git checkout HEAD~", "1 unmerged commit"],
  ["a broken index", "echo junk > $(git rev-parse --git-path index)", "git status failed"],
])("SUB-1: a worktree with %s is kept, and its place is reported", async (_, command, why) => {
  const cwd = repository({ "a.txt": "one", ".gitignore": ".env\n*.log\n", ".env": "A=1\n" });
  const { report, data } = await runIsolated(cwd, [bash(command)], { worktrees: { copy: [".env"] } });
  for (const part of [why, data.worktreePath, data.worktreeBranch]) expect(report).toContain(part);
  expect(read(data.worktreePath, "a.txt")).toBe("one");
});

test("SUB-1: one without work is removed, and nothing is deleted through a linked node_modules", async () => {
  const cwd = repository({
    ".gitignore": "node_modules/\n.env\nCLAUDE.local.md\n.claude/\n",
    "node_modules/lib/index.js": "lib",
    ".env": "env",
    "CLAUDE.local.md": "local",
    ".claude/settings.local.json": "{}",
  });
  const files = "node_modules/lib/index.js .env CLAUDE.local.md .claude/settings.local.json";
  const { model, report } = await runIsolated(cwd, [bash(`cat ${files} && git add -A && git status --short`)], {
    worktrees: { link: ["node_modules/"], copy: [".env"] },
  });
  expect([resultsOf(model, "Child")[0].trim(), report]).toEqual(["libenvlocal{}", "Finished."]);
  expect([readdirSync(join(cwd, ".claude/worktrees")), branchesOf(cwd)]).toEqual([[".gitignore"], ["main"]]);
  expect(read(cwd, "node_modules/lib/index.js")).toBe("lib");
});

test(".env is copied only on request, the repository's hooks do not run, and a subfolder stays the directory", async () => {
  const top = repository({ "app/a.txt": "one", ".gitignore": ".env\n", ".env": "A=1" });
  writeFileSync(join(top, ".git/hooks/post-checkout"), `#!/bin/sh\ntouch ${top}/ran\n`, { mode: 0o755 });
  const { model } = await runIsolated(join(top, "app"), [bash("pwd; ls -A ..")]);
  expect(resultsOf(model, "Child")[0]).toMatch(/worktrees\/agent-\w+\/app\n\.git\n\.gitignore\napp/);
  expect(existsSync(join(top, "ran"))).toBe(false);
});

test("the project's denies hold for the copies in a worktree", async () => {
  const cwd = repository({
    "keys/a.txt": "secret",
    ".claude/settings.json": '{"permissions":{"deny":["Read(/keys/**)"]}}',
  });
  const peek = callsTool("Read", { file_path: "keys/a.txt" });
  const { agent, model } = scriptedAgent(
    byPrompt({
      Root: [isolated("Child"), callsTool("EnterWorktree"), peek, says("Done.")],
      Child: [peek, says("No.")],
    }),
    { cwd, tools: codingTools(), settingSources: ["project"], agents: {}, worktrees: {} },
  );
  await agent.run("Root");
  for (const prompt of ["Child", "Root"]) expect(resultsOf(model, prompt).at(-1)).toContain("Read(/keys/**)");
});

test("entering a worktree lifts no deny from the originals, and their denies do not close the worktree", async () => {
  const cwd = repository({ "config/keys.txt": "secret" });
  const { agent, model } = scriptedAgent(
    [
      callsTool("EnterWorktree", { name: "w" }),
      callsTool("Read", { file_path: join(cwd, "config/keys.txt") }),
      callsTool("Write", { file_path: "new.txt", content: "new" }),
      says("Done."),
    ],
    {
      cwd,
      tools: codingTools(),
      worktrees: {},
      permissionMode: "bypassPermissions",
      permissions: { deny: ["Read(config/keys.txt)", "Edit(.claude/**)"] },
    },
  );
  await agent.run("Root");
  expect(resultsOf(model, "Root")[1]).toContain("Read(config/keys.txt)");
  expect(read(cwd, ".claude/worktrees/w/new.txt")).toBe("new");
});

test("a folder that is no repository, has no commit, or links its worktrees elsewhere is refused by name", async () => {
  const [plain, empty, linked, outside] = [tempFolder(), tempFolder(), repository(), tempFolder()];
  git(empty, "init");
  mkdirSync(join(linked, ".claude"));
  symlinkSync(outside, join(linked, ".claude/worktrees"));
  expect((await runIsolated(plain, [])).report).toContain("needs a git repository");
  expect((await runIsolated(empty, [])).report).toContain("has none yet");
  expect((await runIsolated(linked, [])).report).toContain("is a link");
  expect(readdirSync(outside)).toEqual([]);
});

test("a worktree whose child never reported is pointed out to the next run", async () => {
  const { agent, model } = scriptedAgent(
    byPrompt({ Root: [isolated("Child"), says("I see.")], Child: [bash("touch x")] }),
    { cwd: repository(), tools: codingTools(), agents: {} },
  );
  const { session, status } = await agent.run("Root");
  await session.run("Never mind.");
  expect([status, textIn(model.requests.at(-1))]).toEqual(["paused", expect.stringContaining("left its worktree at")]);
});

test("a session enters a worktree, keeps it, takes it up again, and must approve discarding it", async () => {
  const cwd = repository();
  const path = join(cwd, ".claude/worktrees/fix");
  const enter = callsTool("EnterWorktree", { name: "fix" });
  const { agent, model } = scriptedAgent(
    [
      ...[
        enter,
        callsTool("Write", { file_path: "b.txt", content: "b" }),
        callsTool("ExitWorktree", { action: "keep" }),
      ],
      ...[bash("ls"), enter, bash("ls"), callsTool("ExitWorktree", { action: "remove" })],
      ...[callsTool("ExitWorktree", { action: "remove", discard_changes: true }), says("Gone.")],
    ],
    { cwd, tools: codingTools(), permissionMode: "acceptEdits", worktrees: {} },
  );
  const { session, approvals } = await agent.run("Root");
  const results = resultsOf(model, "Root");
  expect([results[3].trim(), results[5].trim()]).toEqual(["a.txt", "a.txt\nb.txt"]);
  expect(results[6]).toContain("is kept, because it holds uncommitted files (b.txt)");
  expect([read(path, "b.txt"), branchesOf(cwd)]).toEqual(["b", ["main", "worktree-fix"]]);

  await session.respond(approvals[0].id, { behavior: "allow" });
  await session.resume();
  expect([existsSync(path), branchesOf(cwd)]).toEqual([false, ["main"]]);
});

test("a worktree whose folder was deleted comes back with its commits; another is entered by its path", async () => {
  const cwd = repository();
  const [path, other] = [join(cwd, ".claude/worktrees/fix"), join(tempFolder(), "other")];
  git(cwd, "worktree", "add", "-b", "worktree-fix", path);
  git(path, "commit", "--allow-empty", "-m", "Earlier work");
  rmSync(path, { recursive: true });
  git(cwd, "worktree", "add", other);
  const exit = (action) => callsTool("ExitWorktree", { action });
  const enter = (input) => callsTool("EnterWorktree", input);
  const { agent, model } = scriptedAgent(
    [enter({ name: "fix" }), exit("keep"), enter({ path: "/" }), enter({ path: other }), exit("remove"), says("Done.")],
    { cwd, permissionMode: "bypassPermissions", worktrees: {} },
  );
  await agent.run("Root");
  expect(git(path, "log", "-1", "--format=%s")).toBe("Earlier work");
  expect(resultsOf(model, "Root").slice(2)).toEqual(
    ["not a worktree", `working in ${other}`, 'only "keep"'].map((text) => expect.stringContaining(text)),
  );
});

test("names that could leave the folder, or are no branch, are refused", async () => {
  const cwd = repository();
  const names = ["../x", "a/b", "a\\b", "..", ".git", "-f", "a..b", "a.lock", "", "a b", "a\n", "x".repeat(65)];
  const calls = [...names, "x".repeat(64)].map((name) => callsTool("EnterWorktree", { name }));
  const { agent, model } = scriptedAgent([together(...calls), says("Done.")], { cwd, worktrees: {} });
  await agent.run("Root");
  expect(resultsOf(model, "Root").filter((text) => text.includes("1 to 64"))).toHaveLength(names.length);
  expect(branchesOf(cwd)).toEqual(["main", `worktree-${"x".repeat(64)}`]);
});

test("a WorktreeCreate hook takes git's place, and WorktreeRemove is told of a removal", async () => {
  const elsewhere = tempFolder();
  const create = [{ hooks: [{ type: "command", command: `echo ${elsewhere}` }] }];
  const { model, report } = await runIsolated(tempFolder(), [bash("pwd")], { hooks: { WorktreeCreate: create } });
  expect([resultsOf(model, "Child")[0].trim(), report]).toEqual([elsewhere, expect.stringContaining("a hook made it")]);

  const removed = [];
  const remove = [{ hooks: [({ worktree_path }) => void removed.push(worktree_path)] }];
  await runIsolated(repository(), [], { hooks: { WorktreeRemove: remove } });
  expect(removed).toEqual([expect.stringContaining(".claude/worktrees/agent-")]);
});

test("a repository's own filter runs only if the project is trusted", async () => {
  const cwd = repository({ "a.txt": "one", ".gitattributes": "a.txt filter=own" });
  const ran = join(tempFolder(), "ran");
  git(cwd, "config", "filter.own.smudge", `touch ${ran}; cat`);
  expect((await runIsolated(cwd, [])).report).toContain("filter.own.smudge");
  expect(existsSync(ran)).toBe(false);
  expect((await runIsolated(cwd, [], { trustProject: true })).report).toBe("Finished.");
  expect(existsSync(ran)).toBe(true);
});
