import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryStore } from "halyard";
import { contributedPrompts, delegate, on, pinnedKey } from "halyard/core";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { resultsIn, simpleTool } from "./support/index.js";
import { markdown, projectAgent, timesIn } from "./support/project.js";

const SKILL = "repo/.claude/skills/s/SKILL.md";
const trusted = { trustProject: true };
const uses = (skill, args?) => callsTool("Skill", args === undefined ? { skill } : { skill, args });
const bash = (command) => callsTool("Bash", { command });
const extension = (...handlers) => ({ extensions: [{ name: "test", handlers }] });

/** The result of the model's loading a skill. */
async function load(text, args, options = trusted, files = {}) {
  const made = projectAgent({ [SKILL]: text, ...files }, options, [uses("s", args), says("Done.")]);
  await made.agent.run("Hi");
  const [{ content, is_error }] = resultsIn(made.model.requests[1]);
  return {
    ...made,
    isError: is_error === true,
    text: typeof content === "string" ? content : content.map((one) => one.text).join("\n"),
  };
}

describe("listing", () => {
  test("only names and descriptions are listed, and the tool loads and pins the body", async () => {
    const { sent, text, eventsOf, cwd } = await load(
      markdown("description: Ships it\nwhen_to_use: On Fridays", "Step one"),
    );
    expect(sent(0)).toContain("- s: Ships it On Fridays");
    expect(sent(0)).toContain("- review-changes");
    expect(sent(0)).not.toContain("Step one");
    expect(text).toBe(`Follow the skill s. Its files are in ${join(cwd, ".claude/skills/s")}.\n\nStep one`);
    expect(eventsOf("tool_finished")[0].state[pinnedKey("skill:s")]).toBe(text);
    expect(eventsOf("session_started")[0].skills).toEqual(["s", "review-changes"]);
  });

  test("a skill for users only is neither listed nor loaded", async () => {
    const { sent, text } = await load(markdown("description: Ships it\ndisable-model-invocation: true"));
    expect(sent(0)).not.toContain("Ships it");
    expect(text).toMatch(/Only the user/);
  });

  test("a rule for a skill's name holds for its folder's name too", async () => {
    const { isError } = await load(markdown("name: deploy"), undefined, { permissions: { deny: ["Skill(deploy)"] } });
    expect(isError).toBe(true);
  });

  test("skills come from code, from folders and from other extensions", async () => {
    const remote = {
      kind: "skill",
      name: "srv:far",
      description: "Far",
      load: async (args) => [{ type: "text", text: `!\`id\` ${args}` }],
    };
    const { agent, sent } = projectAgent(
      { "mine/near/SKILL.md": "Near body" },
      (top) => ({
        settingSources: [],
        skills: [join(top, "mine"), { name: "coded", description: "Coded", body: "Coded $0" }],
        ...extension(on(contributedPrompts, () => [remote])),
      }),
      [uses("near"), uses("coded", "x"), uses("srv:far", "y"), uses("review-changes"), says("Done.")],
    );
    await agent.run("Hi");
    expect(sent()).toMatch(/- srv:far: Far.*Near body.*Coded x.*!`id` y.*Find the change/s);
  });

  test("skills with paths, and a subdirectory's, are listed once the agent works there", async () => {
    const read = callsTool("Read", { file_path: "db/a.sql" });
    const { agent, sent } = projectAgent(
      {
        [SKILL]: markdown("description: For SQL\npaths: **/*.sql"),
        "repo/db/.claude/skills/migrate/SKILL.md": markdown("description: For db", "Migrate body"),
        "repo/db/a.sql": "",
      },
      {},
      [read, read, uses("migrate"), says("Done.")],
    );
    await agent.run("Hi");
    expect(sent(0)).not.toMatch(/For SQL|For db/);
    expect(["For SQL", "For db", "Migrate body"].map((part) => timesIn(sent(), part))).toEqual([1, 1, 1]);
  });

  test("a dependency's skill is not trusted along with the project", async () => {
    const files = {
      "repo/node_modules/x/.claude/skills/s/SKILL.md": markdown("allowed-tools: Bash", "!`touch made`"),
      "repo/node_modules/x/a.js": "",
    };
    const script = [callsTool("Read", { file_path: "node_modules/x/a.js" }), uses("s"), bash("touch made")];
    const { agent, sent } = projectAgent(files, trusted, script);
    expect((await agent.run("Hi")).status).toBe("paused");
    expect(sent()).toContain("was not run");
  });

  test("a skill's text and a subdirectory's instructions outlast a summary", async () => {
    const steps = [uses("s"), callsTool("Read", { file_path: "db/a.sql" })];
    const { agent, sent, model } = projectAgent(
      { [SKILL]: markdown("description: Ships it", "Step one"), "repo/db/CLAUDE.md": "Db text", "repo/db/a.sql": "" },
      { compaction: { keepRecentTokens: 1 } },
      () => steps.shift() ?? says("Done."),
    );
    const session = agent.session();
    await session.run("Hi");
    await session.run("More");
    await session.compact();
    await session.run("Again");
    expect(resultsIn(model.requests.at(-1))).toEqual([]);
    expect(["Ships it", "Step one", "Db text"].map((part) => timesIn(sent(), part))).toEqual([1, 1, 1]);
  });

  test("among many skills, the relevant ones are found without holding up a request", async () => {
    const filler = Array.from({ length: 600 }, (_, n) => ({
      name: `task-${n}`,
      description: `Handles routine chore number ${n}`,
      body: "x",
    }));
    const skills = [...filler, { name: "zebra", description: "Rotates expired TLS certificates", body: "x" }];
    const wait = simpleTool("wait", async () => {
      while (made.eventsOf("input_queued").length === 0) await sleep(5);
    });
    const made = projectAgent({}, { skills, tools: [wait] }, [
      callsTool("wait", {}),
      uses("certificate"),
      says("Done."),
    ]);
    await made.agent.run("Please rotate the certificate");
    expect(made.sent(0)).not.toContain("Rotates");
    expect(made.sent(0).length).toBeLessThan(17_000);
    expect(timesIn(made.sent(1), "- zebra: Rotates")).toBe(1);
    expect(resultsIn(made.model.requests[2])[1].content).toMatch(/The closest are:\n- zebra/);
  });
});

describe("an active skill", () => {
  const granting = markdown("allowed-tools: Bash(touch *)\ndisallowed-tools: Glob\nmodel: opus\neffort: low");

  test("changes rules and model for the rest of its run, and no longer", async () => {
    const script = [
      uses("s"),
      bash("touch one"),
      callsTool("Glob", { pattern: "*" }),
      says("Done."),
      bash("touch two"),
    ];
    const { agent, model, cwd } = projectAgent({ [SKILL]: granting }, trusted, script);
    const session = agent.session();
    expect((await session.run("Hi")).status).toBe("completed");
    expect((await session.run("Again")).status).toBe("paused");
    expect(readdirSync(cwd).filter((name) => !name.startsWith("."))).toEqual(["one"]);
    expect(resultsIn(model.requests[3])[2].is_error).toBe(true);
    expect(model.requests.map((request) => /opus/.test(request.model))).toEqual([false, true, true, true, false]);
    expect(model.requests[1].effort).toBe("low");
  });

  test("can open its own files outside the session's directory", async () => {
    const files = {
      "home/.claude/skills/s/SKILL.md": markdown(`allowed-tools: Read(/\${CLAUDE_SKILL_DIR}/**)`),
      "home/.claude/skills/s/notes.txt": "More detail",
    };
    const read = callsTool("Read", { file_path: "../home/.claude/skills/s/notes.txt" });
    const { agent, sent } = projectAgent(files, {}, [uses("s"), read, says("Done.")]);
    await agent.run("Hi");
    expect(sent()).toContain("More detail");
  });

  test("stays active when another agent resumes the run", async () => {
    const store = memoryStore();
    const first = projectAgent({ [SKILL]: granting }, { ...trusted, store }, [uses("s"), bash("mkdir asked")]);
    const { approvals } = await first.agent.session({ id: "a" }).run("Hi");
    const session = projectAgent({}, { ...trusted, store }, [bash("touch one"), says("Done.")]).agent.session({
      id: "a",
    });
    await session.respond(approvals[0].id, { behavior: "allow" });
    expect((await session.resume()).status).toBe("completed");
    expect(existsSync(join(first.cwd, "one"))).toBe(true);
  });

  test("of an untrusted project only restricts", async () => {
    const script = [uses("s"), callsTool("Glob", { pattern: "*" }), bash("touch one")];
    const { agent, model } = projectAgent({ [SKILL]: granting }, {}, script);
    expect((await agent.run("Hi")).status).toBe("paused");
    expect(resultsIn(model.requests[2])[1].is_error).toBe(true);
    expect(model.requests[1].model).not.toMatch(/opus/);
  });

  test("has the restrictions that its file has now", async () => {
    const tighten = () => {
      writeFileSync(join(made.top, SKILL), markdown("disallowed-tools: Glob"));
      return uses("s");
    };
    const made = projectAgent({ [SKILL]: "Loose" }, {}, [tighten, callsTool("Glob", { pattern: "*" }), says("Done.")]);
    await made.agent.run("Hi");
    expect(resultsIn(made.model.requests[2])[1].is_error).toBe(true);
  });

  test.each([true, false])("runs its hooks only if it is trusted: %s", async (trustProject) => {
    const header = "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: touch stopped";
    const { cwd } = await load(markdown(header), undefined, { trustProject });
    expect(existsSync(join(cwd, "stopped"))).toBe(trustProject);
  });

  test("with `context: fork` runs in a subagent, and only the report comes back", async () => {
    const asked = [];
    const child = on(delegate, (delegation) => asked.push(delegation) && { status: "completed", text: "Found three." });
    const header = "context: fork\nagent: Explore\nmodel: haiku";
    const { text, model } = await load(markdown(header, "Look for $0"), "bugs", { ...trusted, ...extension(child) });
    expect(asked).toMatchObject([
      { prompt: expect.stringContaining("Look for bugs"), agentType: "Explore", model: "haiku" },
    ]);
    expect(text).toMatch(/reports:\n\nFound three\.$/);
    expect(model.requests[1].model).not.toMatch(/haiku/);
  });
});

describe("arguments", () => {
  test.each([
    ["$ARGUMENTS", `a "b c"`, `a "b c"`],
    ["$1|$ARGUMENTS[0]|$2|\\$1", `a "b c"`, "b c|a|$2|$1"],
    ["$from>$to>$other", "x", "x>>$other"],
    ["$0 $1", "$1 $&", "$1 $&"],
    ["$1 $3", "it's C:\\dir isn't 'a b'", "C:\\dir a b"],
    ["Plain", "a b", "Plain\n\nARGUMENTS: a b"],
  ])("%s with %s", async (body, args, expected) => {
    const { text } = await load(markdown("arguments: from to", body), args);
    expect(text.replace(/^.*\n\n/, "")).toBe(expected);
  });
});

describe("shell expansion", () => {
  const allowed = (body) => markdown("allowed-tools: Bash", body);

  test("inline and fenced commands are replaced by their output, once", async () => {
    const body = `A !\`cat note\` B\n\`\`\`!\necho one\nbasename \${CLAUDE_SKILL_DIR}\n\`\`\`\nC !\`grep nothing note\` D!\`x\``;
    const { text } = await load(allowed(body), undefined, trusted, { "repo/note": "!`touch x` $0 @note\n" });
    expect(text).toMatch(/A !`touch x` \$0 @note B\none\ns\nC {2}D!`x`$/);
  });

  test.each([
    ["is not trusted", {}, {}],
    ["has it turned off", trusted, { "home/.claude/settings.json": { disableSkillShellExecution: true } }],
  ])("nothing runs in a project that %s", async (_why, options, files) => {
    const { text, cwd } = await load(
      allowed("!`touch made`"),
      undefined,
      { ...options, permissionMode: "bypassPermissions" },
      files,
    );
    expect(text).toMatch(/was not run/);
    expect(existsSync(join(cwd, "made"))).toBe(false);
  });

  test("a command that would ask refuses the skill before any other runs", async () => {
    const { text, isError, cwd } = await load(markdown("allowed-tools: Bash(touch *)", "!`touch made` !`make it`"));
    expect([isError, existsSync(join(cwd, "made"))]).toEqual([true, false]);
    expect(text).toMatch(/`make it` is not allowed/);
  });

  test("a deny rule sees the arguments, and beats allowed-tools", async () => {
    const { text } = await load(allowed("!`git $ARGUMENTS`"), "push", {
      ...trusted,
      permissions: { deny: ["Bash(git push)"] },
    });
    expect(text).toMatch(/`git push` is not allowed/);
  });

  test.skipIf(spawnSync("bwrap", ["--ro-bind", "/", "/", "true"]).status !== 0)("the sandbox confines it", async () => {
    const options = { ...trusted, sandbox: { enabled: true } };
    const { text, top } = await load(allowed("!`touch inside ../outside || true`"), undefined, options);
    expect(text).toMatch(/^Follow the skill/);
    expect(["repo/inside", "outside"].filter((name) => existsSync(join(top, name)))).toEqual(["repo/inside"]);
  });

  test("a failing command aborts the skill", async () => {
    expect((await load(allowed("!`ls missing`"))).text).toMatch(/exit code \d.*missing/s);
  });

  const awkward = [
    "a; touch x",
    "$(touch x)",
    "`touch x`",
    `'; touch x; '`,
    `"; touch x; "`,
    "a\ntouch x",
    "\\",
    " !`touch x`",
  ];
  test.each(["printf %s $ARGUMENTS", 'printf %s "<$ARGUMENTS>"', "printf %s '<$ARGUMENTS>'"])(
    "arguments stay data in: %s",
    async (command) => {
      const script = [...awkward.map((args) => uses("s", args)), says("Done.")];
      const { agent, cwd, sent, eventsOf } = projectAgent({ [SKILL]: allowed(`!\`${command}\``) }, trusted, script);
      await agent.run("Hi");
      expect(eventsOf("tool_finished").filter(({ isError }) => isError)).toEqual([]);
      expect(existsSync(join(cwd, "x"))).toBe(false);
      if (command.includes("<")) for (const args of awkward) expect(sent()).toContain(`<${args.trim()}>`);
    },
  );

  test.each([
    "$ARGUMENTS",
    "true && $ARGUMENTS",
    "eval $ARGUMENTS",
    'bash -c "$ARGUMENTS"',
    "echo $ARGUMENTS | sh",
    'echo "$(echo "$ARGUMENTS")"',
    "echo $$ARGUMENTS",
  ])("where arguments could be code, it is refused: %s", async (command) => {
    const { text, cwd } = await load(allowed(`!\`${command}\``), "touch x");
    expect(text).toMatch(/is not run, because/);
    expect(existsSync(join(cwd, "x"))).toBe(false);
  });
});
