import { readFileSync } from "node:fs";
import { join } from "node:path";
import { milestone, on } from "halyard/core";
import { callsTool, says } from "halyard/testing";
import { expect, test } from "vitest";
import { markdown, projectAgent } from "./support/project.js";

const files = {
  "repo/.claude/commands/git/fix.md": "Fix issue $0 as @style.md says",
  "repo/.claude/skills/hidden/SKILL.md": markdown("user-invocable: false"),
  "repo/style.md": "Be brief",
  "repo/my notes.txt": "one\ntwo\nthree",
  "repo/.env": "hunter2",
  "outside.txt": "hunter3",
};
const expanding = { expandInput: true, trustProject: true };

async function promptFor(prompt, options = expanding) {
  const made = projectAgent(files, options);
  await made.agent.run(prompt);
  return { ...made, text: made.sent().replace(/^<system-reminder>.*?<\/system-reminder>\n/s, "") };
}

test.each(["/git:fix 12", "See @style.md"])("%s stays as typed by default", async (prompt) => {
  expect((await promptFor(prompt, { trustProject: true })).text).toBe(prompt);
});

test("a slash command becomes its text, with arguments and mentioned files", async () => {
  const { text, eventsOf } = await promptFor("/git:fix 12");
  expect(text).toMatch(/^Fix issue 12 as @style.md says\n.*Be brief/s);
  expect(eventsOf("session_started")[0].commands).toEqual(["git:fix", "review-changes"]);
});

test("an untrusted command attaches nothing", async () => {
  expect((await promptFor("/git:fix 12", { expandInput: true })).text).toBe("Fix issue 12 as @style.md says");
});

test.each(["/unknown 1", "/usr/bin is full", "/hidden", "Ask @ada or me@style.md about `@style.md`"])(
  "%s is no command and no mention",
  async (prompt) => expect((await promptFor(prompt)).text).toBe(prompt),
);

test("mentions take quotes, line ranges and punctuation, and need no Read tool", async () => {
  const { text } = await promptFor('Compare @"my notes.txt#L2-2" with (@style.md).', { expandInput: true, tools: [] });
  expect(text).toMatch(/2\ttwo.*Be brief/s);
  expect(text).not.toMatch(/\t(one|three)/);
});

test("a mention that is denied, or would ask, is not attached", async () => {
  const { text, eventsOf } = await promptFor("@.env @../outside.txt", {
    ...expanding,
    permissions: { deny: ["Read(.env)"] },
  });
  expect(text).not.toContain("hunter");
  expect(eventsOf("warning").map(({ code }) => code)).toEqual(["mention_refused", "mention_refused"]);
});

test("a mentioned file can be edited without reading it again", async () => {
  const edit = callsTool("Edit", { file_path: "style.md", old_string: "brief", new_string: "kind" });
  const { agent, cwd } = projectAgent(files, { ...expanding, permissionMode: "acceptEdits" }, [edit, says("Done.")]);
  await agent.run("Soften @style.md");
  expect(readFileSync(join(cwd, "style.md"), "utf8")).toBe("Be kind");
});

test("the model cannot attach a file through a skill's arguments", async () => {
  const script = [callsTool("Skill", { skill: "hidden", args: "@.env" }), says("Done.")];
  const { agent, sent } = projectAgent(files, expanding, script);
  await agent.run("Hi");
  expect(sent()).toContain("ARGUMENTS: @.env");
  expect(sent()).not.toContain("hunter2");
});

test("a command's model and tools hold from its first request", async () => {
  const command = { "repo/.claude/commands/go.md": markdown("model: opus\nallowed-tools: Bash(touch *)") };
  const { agent, model } = projectAgent(command, expanding, [callsTool("Bash", { command: "touch x" }), says("Done.")]);
  expect((await agent.run("/go")).status).toBe("completed");
  expect(model.requests[0].model).toMatch(/opus/);
});

test("a command that fails, or that a hook refuses, blocks the prompt", async () => {
  const veto = on(milestone, ({ fields }) => (fields.command_name === "git:fix" ? { block: "Not today." } : undefined));
  const { agent, model } = projectAgent(
    { ...files, "repo/.claude/commands/bad.md": "!`make it`" },
    { ...expanding, extensions: [{ name: "veto", handlers: [veto] }] },
  );
  await expect(agent.run("/bad")).rejects.toMatchObject({
    code: "prompt_blocked",
    message: expect.stringMatching(/make it/),
  });
  await expect(agent.run("/git:fix 1")).rejects.toMatchObject({ code: "prompt_blocked", message: "Not today." });
  expect(model.requests).toEqual([]);
});
