import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { codingTools } from "halyard/coding";
import { expect, test } from "vitest";
import { scriptedAgent, tempFolder } from "./support/index.js";

const HISTORY = `
  git init -q -b main; git config user.name Sam; git config user.email sam@example.com
  mkdir src secrets; echo one > src/a.ts; echo .env > .gitignore; echo HIDDEN > .env
  git add -A; git commit -qm first; git tag -a v1 -m one`;
const TRACKING = `${HISTORY}
  echo HIDDEN1 > secrets/key; echo HIDDEN > secrets/old; git add -A; git commit -qm keys
  git rm -q secrets/old; git commit -qm tidy
  echo two > src/a.ts; git commit -qam second
  echo HIDDEN2 > secrets/key; git stash -q
  echo HIDDEN3 > secrets/key; echo three > src/a.ts`;

function repository(script, permissions = { deny: ["Read(.env)", "Read(/secrets/**)"] }) {
  const cwd = tempFolder();
  execFileSync("bash", ["-ec", script], { cwd });
  const { agent } = scriptedAgent([], { cwd, tools: codingTools(), permissions });
  const run = (command) => spawnSync("bash", ["-c", command], { cwd, encoding: "utf8" }).stdout.trim();
  const explain = (command) => agent.explainPermission("Bash", { command });
  async function allowedOf(commands) {
    const allowed = [];
    for (const command of commands) if ((await explain(command)).behavior === "allow") allowed.push(command);
    return allowed;
  }
  return { cwd, run, explain, allowedOf };
}

const PRINTING = [
  "git diff",
  "git diff HEAD~3 HEAD",
  "git diff --stat -p",
  "git diff v1 -- . ':!src'",
  "git diff -- '*key'",
  "git -C src diff",
  "git show HEAD~1",
  "git show -3",
  "git show v1..main",
  "git log -p",
  "git log -p -2",
  "git log -1 -p --grep keys",
  "git grep -e -- -e HIDDEN HEAD~2",
  "git log -U1 --oneline | head -99",
  "git log --patch-with-raw",
  "git grep HIDDEN",
  "git grep -e HIDDEN HEAD~2",
  "git grep --untracked --no-exclude-standard HIDDEN",
  "git diff-tree -p HEAD~1",
  "git status -vv",
  "git stash show -p",
  "git ls-files -s | cut -d' ' -f2 | git cat-file --batch",
];

const HARMLESS = [
  "git status",
  "git diff --stat",
  "git diff --name-only v1",
  "git diff --cached",
  "git diff src",
  "git diff HEAD~1 HEAD",
  "git diff v1 -- src",
  "git diff -- . ':!secrets'",
  "git show",
  "git show v1",
  "git show --stat HEAD~1",
  "git show HEAD:src/a.ts",
  "git log --oneline --graph --all",
  "git log --follow --stat -- src/a.ts",
  "git log -p -1",
  "git log -p -- src",
  "git grep -n three src",
  "cd src && git grep three",
  "git blame src/a.ts",
  "git cat-file -p HEAD:src/a.ts",
];

test.each(["deny", "ask"])(
  "git prints no file under a %s rule unasked, and needs no prompt otherwise",
  async (list) => {
    const { run, allowedOf } = repository(TRACKING, { [list]: ["Read(.env)", "Read(/secrets/**)"] });
    const [blob, tree] = ["HEAD:secrets/key", "HEAD:secrets"].map((name) => run(`git rev-parse ${name}`));
    const printing = [
      ...PRINTING,
      ...[`git show ${blob}`, `git show --stat ${blob}`, `git cat-file -p ${blob}`, `git show ${tree}:key`],
      ...["cd src && git show HEAD:secrets/key", "cd src && git show HEAD:../secrets/key", "git blame secrets/key"],
    ];
    expect(printing.filter((command) => !run(command).includes("HIDDEN"))).toEqual([]);
    expect(await allowedOf(printing)).toEqual([]);
    expect(HARMLESS.filter((command) => run(command).includes("HIDDEN"))).toEqual([]);
    expect(await allowedOf(HARMLESS)).toEqual(HARMLESS);
  },
);

test("a denied file that git has never held makes nothing ask", async () => {
  const commands = [...PRINTING, ...HARMLESS].filter((command) => !command.includes("--untracked"));
  expect(await repository(HISTORY).allowedOf(commands)).toEqual(commands);
});

test("an allow rule does not answer for the file, nor for one that the same line is about to add", async () => {
  const permissions = { allow: ["Bash(git *)"], deny: ["Read(secrets/**)"] };
  const { explain } = repository(`${HISTORY}; echo HIDDEN > secrets/new`, permissions);
  expect(await explain("git diff --cached")).toMatchObject({ behavior: "allow" });
  expect(await explain("git add -A && git diff --cached")).toMatchObject({
    behavior: "ask",
    reason: expect.stringMatching(/secrets\/new, which matches the rule Read\(secrets\/\*\*\)/),
  });
});

test("asking git runs none of the repository's programs", async () => {
  const { cwd, run, explain } = repository(TRACKING);
  run(`echo '* filter=f diff=d' > .gitattributes; touch src/a.ts .gitignore
    for key in filter.f.clean diff.d.textconv diff.external core.fsmonitor; do git config $key 'touch ran; cat'; done`);
  writeFileSync(join(cwd, "src/a.ts"), "six\n");
  for (const command of ["git diff", "git log -p", "git grep x"]) expect((await explain(command)).behavior).toBe("ask");
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});
