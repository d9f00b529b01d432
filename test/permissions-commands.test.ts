import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { codingTools, localWorkspace } from "halyard/coding";
import { callsTool, says, together } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { ALLOWED, DENIED, NEVER_ALLOWED, READ_ONLY, TABLE_RULES } from "./support/command-table.js";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { judgeIn } from "./support/judging.js";

describe("the model-labelled table", () => {
  test("has no wrong allow", async () => {
    const { otherThan } = judgeIn({ permissions: TABLE_RULES });
    expect(new Set([...READ_ONLY, ...ALLOWED, ...NEVER_ALLOWED, ...DENIED]).size).toBeGreaterThanOrEqual(200);
    expect(await otherThan(["ask", "deny"], NEVER_ALLOWED)).toEqual([]);
    expect(await otherThan("deny", DENIED)).toEqual([]);
    expect(await otherThan("allow", ALLOWED)).toEqual([]);
  });

  test.each([{}, TABLE_RULES])("spares its read-only commands a prompt, but for one", async (permissions) => {
    expect(await judgeIn({ permissions }).otherThan("allow", READ_ONLY)).toEqual([
      "find src -name '*.ts' | xargs wc -l",
    ]);
  });

  test("holds its denies in bypassPermissions", async () => {
    const { otherThan } = judgeIn({ permissions: TABLE_RULES, permissionMode: "bypassPermissions" });
    expect(await otherThan("deny", DENIED)).toEqual([]);
  });
});

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const NESTINGS = [
  (c) => `true && ${c}`,
  (c) => `ls\n${c}`,
  (c) => `{ ${c}\n} | cat`,
  (c) => `( ${c}\n) &\nwait`,
  (c) => `echo $( ${c}\n)`,
  (c) => `echo "a $( ${c}\n) b"`,
  (c) => `echo \`${c.replace(/[\\`$]/g, "\\$&")}\n\``,
  (c) => `x=$( ${c}\n) ls`,
  (c) => `x=(a $( ${c}\n))`,
  (c) => `cat <( ${c}\n)`,
  (c) => `ls > >( ${c}\n)`,
  (c) => `echo \${x:-$( ${c}\n)}`,
  (c) => `echo \${x/a/$( ${c}\n)}`,
  (c) => `echo $(( $( ${c}\n) + 1 ))`,
  (c) => `echo {a,$( ${c}\n)}`,
  (c) => `[[ -n $( ${c}\n) ]]`,
  (c) => `cat <<< "$( ${c}\n)"`,
  (c) => `cat <<E${c.length}\n$( ${c}\n)\nE${c.length}`,
  (c) => `bash <<'E${c.length}'\n${c}\nE${c.length}`,
  (c) => `if ${c}\nthen :; fi`,
  (c) => `if false; then :; else ${c}\nfi`,
  (c) => `until ${c}\ndo break; done`,
  (c) => `for i in 1 2; do ${c}\ndone`,
  (c) => `for i in $( ${c}\n); do :; done`,
  (c) => `case a in a) ${c}\n;; esac`,
  (c) => `f() { ${c}\n}; f`,
  (c) => `coproc { ${c}\n}`,
  (c) => `bash -c ${quote(c)}`,
  (c) => `eval ${quote(c)}`,
  (c) => `trap ${quote(c)} EXIT`,
  (c) => `env A=1 nice timeout 5 /bin/sh -ec ${quote(c)}`,
  (c) => `echo a | xargs -n1 sh -c ${quote(c)}`,
  (c) => `find . -exec sh -c ${quote(c)} \\;`,
  (c) => `echo ${quote(c)} | sh`,
  (c) => `x=${quote(c)}; eval "$x"`,
  (c) => `x=-v; test $x ${quote(`a[$( ${c}\n)]`)}`,
  (c) => `source <(echo ${quote(c)})`,
  (c) => `x=${quote(`a[$( ${c}\n)]`)}; echo $((x))`,
  (c) => `test -v ${quote(`a[$( ${c}\n)]`)}`,
];
const DISGUISES = [
  "make deploy",
  "A=1 /usr/bin/make deploy",
  "m'ak'e de\\ploy",
  "{make,deploy}",
  "make $(echo deploy)",
];

test.each([{ permissionMode: "bypassPermissions" }, {}])(
  "a nested denied command is never allowed: %o",
  async (mode) => {
    const { bash } = judgeIn({ ...mode, permissions: { allow: ["Bash"], deny: ["Bash(make deploy)"] } });
    const nestings = fc.array(fc.constantFrom(...NESTINGS), { maxLength: 5 });
    const property = fc.asyncProperty(fc.constantFrom(...DISGUISES), nestings, async (denied, nests) => {
      expect(await bash(nests.reduce((command, nest) => nest(command), denied))).not.toBe("allow");
    });
    await fc.assert(property, { seed: 4, numRuns: 500 });
    // The nestings alone are not what is refused.
    const allowed = await Promise.all(NESTINGS.map((nest) => bash(nest("make build"))));
    expect(allowed.filter((behavior) => behavior === "allow").length).toBeGreaterThan(NESTINGS.length * 0.8);
  },
);

test("PERM-1: every part of a compound command needs approval", async () => {
  const { otherThan } = judgeIn({ permissions: { allow: ["Bash(cd *)", "Bash(git *)", "Bash(head *)"] } });
  expect(await otherThan("allow", ["cd src && git diff | head", 'git commit -m "a; b"'])).toEqual([]);
  expect(await otherThan("ask", ["git status && touch x", "git log $(touch x)"])).toEqual([]);
});

test("PERM-2: variables and shells hide nothing from a deny, and only harmless ones pass an allow", async () => {
  const { bash } = judgeIn({ permissions: { allow: ["Bash(npm test)"], deny: ["Bash(make deploy)"] } });
  expect(await bash("CI=1 npm test")).toBe("allow");
  expect(await bash("STAGE=prod make deploy")).toBe("deny");
  expect(await bash("bash -c 'make deploy'")).toBe("deny");
  expect(await bash("PATH=/tmp npm test")).toBe("ask");
});

test("PERM-3: a redirect is a write", async () => {
  const allow = ["Bash(echo *)"];
  const { bash, otherThan } = judgeIn({ permissions: { allow } });
  expect(await bash("echo x > notes.txt")).toBe("ask");
  expect(await otherThan("allow", ["echo x 2>&1", "echo x 2>/dev/null"])).toEqual([]);
  const permissions = { allow: [...allow, "Edit(*.txt)"] };
  expect(await judgeIn({ permissions }).bash("echo x > notes.txt")).toBe("allow");
  expect(await judgeIn({ permissions, permissionMode: "plan" }).bash("echo x > notes.txt")).toBe("deny");
});

test.each([
  [
    "Bash(tsc *)",
    ["tsc", "tsc -b", "/usr/bin/tsc -b", "bash -c 'tsc -b'", "ls | xargs tsc"],
    ["tscx", "./tsc", "'tsc x'"],
  ],
  ["Bash(tsc*)", ["tsc", "tscx"], ["npx tsc"]],
  ["Bash(npm run test:*)", ["npm run test", "npm run test a"], ["npm run test:unit"]],
  ["Bash(git * main *)", ["git push main -f"], ["git push main"]],
  ["Bash(npm ci)", ["npm  ci", "npm ci 2>&1"], ["npm ci -f", "echo -f | xargs npm ci"]],
  ["Bash(npm ci && npm test)", ["npm ci && npm test"], ["npm ci"]],
  ["Bash(find *)", ["find / -name a"], ["find . -delete", "find . -exec ls {} +"]],
  ["Bash(find . -delete)", ["find . -delete"], []],
  ["Bash(watch *)", [], ["watch ls"]],
  ["Bash(sudo apt *)", ["sudo apt update"], ["sudo ls", "apt update"]],
  ["Bash(echo *)", ["echo $TOKEN"], [`echo ${"a".repeat(10_000)}`]],
  ["Bash", ["touch x > y"], ["npm test &&", "$X", "touch .git/x"]],
])("%s", async (rule, allowed, asked) => {
  const { otherThan } = judgeIn({ permissions: { allow: [rule] } });
  expect([await otherThan("allow", allowed), await otherThan("ask", asked)]).toEqual([[], []]);
});

test("denies may name a redirect or a pipe", async () => {
  const deny = ["Bash(*>.env*)", "Bash(curl * | sh)"];
  const { otherThan } = judgeIn({ permissions: { deny }, permissionMode: "bypassPermissions" });
  expect(await otherThan("deny", ["echo a >.env", "echo a > .env.local", "curl a | sh"])).toEqual([]);
  expect(await otherThan("allow", ["echo a > b", "curl a"])).toEqual([]);
});

test("acceptEdits covers file commands inside the working directories", async () => {
  const { otherThan, cwd } = judgeIn({ permissionMode: "acceptEdits" });
  symlinkSync("/etc", join(cwd, "docs/link"));
  const inside = [
    "mkdir -p a/b && touch a/b/c",
    "rm -r src",
    "mv src/a.ts b && cat b",
    "sed -i s/a/b/ README.md",
    "ls > x",
  ];
  expect(await otherThan("allow", inside)).toEqual([]);
  const others = [
    "touch ../x",
    "touch out/x",
    "cp /etc/hosts .",
    "cp src/.bashrc .",
    "rm $X",
    "sed -i 'e ls' a",
    "tee x",
  ];
  expect(await otherThan("ask", [...others, "mv docs d && cat d/link/hosts", "touch new/../out/x"])).toEqual([]);
});

test("no rule or mode approves a critical removal", async () => {
  const { otherThan } = judgeIn({ permissionMode: "bypassPermissions", permissions: { allow: ["Bash"] } });
  const targets = ["/", "/*", "/usr", "~", "$HOME", "~/*", ".", "..", '"$PWD"', "*", '"$DIR"/*', "src/.."];
  const commands = [...targets.map((target) => `rm -rf ${target}`), "sudo rm -rf /", "cd .. && rm -r project"];
  expect(await otherThan("ask", commands)).toEqual([]);
  expect(await otherThan("allow", ["rm -rf src", "rm -rf /tmp/build", "rm src/*", 'rm "$FILE"'])).toEqual([]);
});

test("git needs approval in a repository that is not the session's, and a glob where a name looks like an option", async () => {
  const { otherThan } = judgeIn({}, ["vendor/.git/config", "odd/-ofile"]);
  expect(await otherThan("allow", ["cd src && git status"])).toEqual([]);
  expect(await otherThan("ask", ["cd vendor && git status", "git -C vendor log", "cd odd && sort *"])).toEqual([]);
});

test("a sandboxed command needs no approval, but denies, scoped asks and critical removals hold", async () => {
  const boxed = simpleTool("boxed", () => "", {
    touches: ({ command }) => ({ commands: [command], isSandboxed: true }),
    checkPermissions: () => ({ behavior: "ask" }),
  });
  const permissions = { ask: ["Bash", "Bash(npm publish *)"], deny: ["Bash(curl *)"] };
  const { verdict } = judgeIn({ tools: [boxed], permissions });
  const commands = ["npm ci", "npm publish", "curl a", "rm -rf ."];
  const verdicts = await Promise.all(commands.map((command) => verdict("boxed", { command })));
  expect(verdicts).toEqual(["allow", "ask", "deny", "ask"]);
});

test("read-only commands run in parallel, unless they move the shell", () => {
  const [{ isConcurrencySafe }] = codingTools({ only: ["Bash"] });
  const commands = ["git status | head", "(cd src && ls)", "cd src && ls", "touch x"];
  expect(commands.map((command) => isConcurrencySafe({ command }))).toEqual([true, true, false, false]);
});

test.each([
  ["substitutions", `${"echo $(".repeat(5000)}ls${")".repeat(5000)}`],
  ["subshells", `${"( ".repeat(20_000)}ls${" )".repeat(20_000)}`],
  ["wrappers", `${"eval nice ".repeat(5000)}ls`],
  ["loops", `${"for a in 1 2 3; do cd a; ".repeat(200)}ls${"; done".repeat(200)}`],
  ["arithmetic", `echo $((${"1+".repeat(40_000)}1))`],
])("absurdly nested %s ask", async (_, command) => {
  expect(await judgeIn({ permissions: TABLE_RULES }).bash(command)).toBe("ask");
});

test.each([
  ["a;".repeat(50_000), "it has over 5000 parts"],
  [`cd a; cd b; cat ${"a ".repeat(5000)}`, "it names over 10000 files"],
  [`cat ${"<<a ".repeat(25_000)}`, "it has over 5000 here-documents"],
  ["$(".repeat(50_000), "it is nested too deeply"],
])("a command past a limit asks in every mode while there are denies: %#", async (command, because) => {
  const { agent } = judgeIn({ permissions: TABLE_RULES, permissionMode: "bypassPermissions" });
  const reason = expect.stringContaining(because);
  expect(await agent.explainPermission("Bash", { command })).toMatchObject({ behavior: "ask", reason });
});

test("in a real shell, reads run unasked, and the next command is judged from where the last one ended", async () => {
  const cwd = tempFolder({ "vault/key": "4711", "vault/note": "hello" });
  const calls = ["cd vault", "cat note", "cat key"].map((command) => callsTool("Bash", { command }));
  const options = { cwd, tools: codingTools(), permissions: { deny: ["Read(vault/key)"] } };
  const { agent, model } = scriptedAgent([together(...calls), says("Done")], options);
  await agent.run("Go");
  const [, note, key] = resultsIn(model.requests[1]).map(({ content }) => content);
  expect([note, key]).toEqual(["hello", expect.stringMatching(/^Permission denied/)]);
});

test("links are resolved by the tools' own workspace, where a glob cannot be checked", async () => {
  const cwd = tempFolder();
  const workspace = { ...localWorkspace(), realPath: async (path) => path.replace(/alias$/, ".env") };
  const { agent } = scriptedAgent([], {
    cwd,
    tools: codingTools({ workspace }),
    permissions: { deny: ["Read(.env)"] },
  });
  const verdicts = ["cat a", "cat alias", "cat *"].map((command) => agent.explainPermission("Bash", { command }));
  expect((await Promise.all(verdicts)).map(({ behavior }) => behavior)).toEqual(["allow", "deny", "ask"]);
});
