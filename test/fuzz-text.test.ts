import fc from "fast-check";
import { readFrontmatter } from "halyard/project";
import { expect } from "vitest";
import { stringify } from "yaml";
import { analyzeCommand, isReadOnlyCommand } from "../packages/coding/src/shell-analysis/index.js";
import { answerFromText } from "../packages/hooks/src/answer.js";
import { PathRules } from "../packages/permissions/src/path-rules.js";
import { parseRule } from "../packages/permissions/src/rule.js";
import { RuleList } from "../packages/permissions/src/rule-list.js";
import { matchesHost, matchesWildcard } from "../packages/tools/src/wildcard.js";
import { fuzz, mostly, soup } from "./support/fuzzing.js";

const yaml = soup([
  "name: ",
  "tools:",
  "description: ",
  "\n",
  "\n  ",
  "a",
  "- ",
  "? ",
  ": ",
  "&a ",
  "*a",
  "<<: ",
  "!!binary ",
  "!!set ",
  "__proto__: ",
  "---",
  " #",
  ...`[]{},"'|>\t`,
]);

fuzz("any frontmatter gives JSON fields or a problem, and keeps the body", yaml, (header) => {
  const { fields, body, problem } = readFrontmatter(`---\nfirst: 1\n${header}\n---\nThe body`);
  expect(body).toMatch(/The body$/);
  expect(() => JSON.stringify(fields)).not.toThrow();
  if (problem) expect(fields).toEqual({});
});

const scalar = fc.oneof(fc.string(), fc.integer(), fc.boolean());
const soundFields = fc.dictionary(fc.constantFrom("name", "tools", "model"), fc.oneof(scalar, fc.array(scalar)), {
  minKeys: 1,
  noNullPrototype: true,
});

fuzz("frontmatter that a YAML library wrote is read as it was meant", soundFields, (fields) => {
  expect(readFrontmatter(`---\n${stringify(fields)}---\nBody`)).toEqual({ fields, body: "Body", unreadable: [] });
});

const specifier = soup(["a", "/", "*", "**/", "..", "~/", "//", "domain:", "x:", " ", ...".:![]\\()?#-^"], 300);
const rule = fc.oneof(
  fc
    .tuple(fc.constantFrom("Bash", "Read", "Edit", "WebFetch", "Skill", "mcp__a"), specifier)
    .map(([tool, inner]) => `${tool}(${inner})`),
  specifier,
);

fuzz(
  "any rule has a stated problem or can be matched, and one with a problem grants nothing",
  fc.tuple(rule, fc.constantFrom("allow", "ask", "deny"), soup(["a", "a/", "b", "...", " ", "[", "\\"], 40)),
  ([text, behavior, name]) => {
    const list = new RuleList([text], behavior);
    list.compilePaths(PathRules);
    const anchors = { cwd: ["/work"], root: ["/work"], home: ["/home"] };
    const matched = [
      list.forHost(name),
      list.forCall({ name: "Skill" }, { x: name }, name),
      list.paths.read.find(`/work/a${name}`, anchors),
      list.paths.write.find(`/a${name}`, anchors),
    ].filter(Boolean);
    for (const found of matched) expect(found.text).toBe(text);
    if (behavior === "allow" && parseRule(text, behavior).problem) expect(matched).toEqual([]);
  },
);

const short = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });

fuzz(
  "wildcards match as the regular expressions that they stand for",
  fc.tuple(short("ab.**"), short("aab.")),
  ([pattern, text]) => {
    const source = (written: string, wildcard: string) => written.replaceAll(".", "\\.").replaceAll("*", wildcard);
    expect(matchesWildcard(pattern, text)).toBe(new RegExp(`^${source(pattern, ".*")}$`).test(text));
    expect(matchesHost(`*.${pattern}`, `a.${text}`)).toBe(
      new RegExp(`^.+\\.${source(pattern, "[^.]*")}$`).test(`a.${text}`),
    );
  },
);

const shell = soup(
  [
    ...[
      "ls ",
      "cat a ",
      "cd a",
      "git ",
      "sed ",
      "find . -exec ",
      "sudo ",
      "env ",
      "xargs ",
      "bash -c ",
      "eval ",
      "a=",
      "-n ",
    ],
    ...[
      "if ",
      "; then ",
      "; fi",
      "for a in 1 2",
      "; do ",
      "; done",
      "case a in ",
      ";; esac",
      "[[ ",
      " ]]",
      "f() ",
      "{ ",
      "; }",
    ],
    ...[
      "$(",
      "$((",
      "${a",
      ":-",
      "<(",
      "<<E\n",
      "\nE\n",
      "&&",
      "||",
      "$a",
      "$'",
      "1+",
      "{a,b}",
      ..."()[]{};|&<>`'\"\\ \n*~#!",
    ],
  ],
  600,
);

fuzz("any command gives its parts, and one that starts with a removal is never read-only", shell, (command) => {
  const { parts } = analyzeCommand(command, { directory: "/work", home: "/home" });
  for (const { forms, files } of parts) {
    expect(forms.length).toBeGreaterThan(0);
    expect(files.filter(({ path }) => path !== undefined && !path.startsWith("/"))).toEqual([]);
  }
  expect(isReadOnlyCommand(`rm a\n${command}`)).toBe(false);
});

const some = (fields) =>
  mostly(
    fc.record(Object.fromEntries(Object.entries(fields).map(([name, sound]) => [name, mostly(sound)])), {
      requiredKeys: [],
    }),
  );
const hookOutput = some({
  continue: fc.boolean(),
  decision: fc.constantFrom("approve", "block"),
  reason: fc.string(),
  systemMessage: fc.string(),
  hookSpecificOutput: some({
    permissionDecision: fc.constantFrom("allow", "deny", "ask"),
    additionalContext: soup(["a", " ", "😀"], 20_000),
    updatedInput: fc.object(),
    decision: some({ behavior: fc.constantFrom("allow", "deny") }),
  }),
});
const printed = fc.oneof(
  hookOutput.map((output) => JSON.stringify(output)),
  soup(['"decision":', '"block"', "null", ...'{}[]",: \n']),
);

fuzz(
  "whatever a hook prints is an answer or an error that says why, and a block is never lost",
  fc.tuple(printed, fc.constantFrom("PreToolUse", "PermissionRequest", "UserPromptSubmit", "SessionStart", "Stop")),
  ([text, event]) => {
    let answer;
    try {
      answer = answerFromText(text, event);
    } catch (error) {
      return expect(error.message).toMatch(/must be|broken JSON|nested more than/);
    }
    expect(answer.context?.length ?? 0).toBeLessThan(10_100);
    expect(answer.context?.isWellFormed() ?? true).toBe(true);
    if (/^\{("continue":\w+,)?"decision":"block"/.test(text)) expect(answer.block).toBeTruthy();
  },
);
