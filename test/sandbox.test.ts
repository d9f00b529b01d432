import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { codingTools, confinedSpawn } from "halyard/coding";
import { callsTool, says } from "halyard/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { byPrompt, repository, requestsOf, startsAgent } from "./support/agents.js";
import { withLayers } from "./support/hooks.js";
import { resultsIn, scriptedAgent, sharedData, simpleTool, tempFolder } from "./support/index.js";

const hasBubblewrap = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status === 0;

/** Runs each command in turn. Nothing is approved unless `canUseTool` is given. */
async function run(commands, { sandbox = {}, session = {}, cwd = tempFolder(), ...options } = {}) {
  const calls = commands.map((input) => callsTool("Bash", typeof input === "string" ? { command: input } : input));
  const made = scriptedAgent([...calls, says("Done.")], {
    cwd,
    tools: codingTools(),
    sandbox: { enabled: true, ...sandbox },
    ...options,
  });
  const result = await made.agent.session(session).run("Go");
  const results = resultsIn(made.model.requests.at(-1));
  return {
    ...made,
    cwd,
    result,
    outputs: results.map(({ content }) => content),
    failed: results.map(({ is_error }) => is_error === true),
  };
}

/** A script hides its commands from the rules, so that only the sandbox can stop them. */
async function runScripts(scripts: string[], options = {}) {
  const folder = tempFolder(Object.fromEntries(scripts.map((script, index) => [`${index}.sh`, script])));
  return run(
    scripts.map((_, index) => `bash ${folder}/${index}.sh`),
    options,
  );
}

async function serve(place: object = { host: "127.0.0.1", port: 0 }) {
  const hits = [];
  const server = createServer((request, response) => hits.push(request.url) && response.end("served"));
  await new Promise((ready) => server.listen(place, ready));
  onTestFinished(() => void server.close().closeAllConnections());
  return { hits, port: server.address().port };
}

const read = (...parts: string[]) => readFileSync(join(...parts), "utf8");

test.runIf(process.platform === "linux")("a sandbox that cannot start fails the run before any request", async () => {
  const { agent, model } = scriptedAgent([], {
    sandbox: { enabled: true, failIfUnavailable: false },
    env: { PATH: tempFolder() },
  });
  await expect(agent.run("Go")).rejects.toMatchObject({
    code: "sandbox_unavailable",
    message: expect.stringMatching("bubblewrap"),
  });
  expect(model.requests).toEqual([]);
});

test("a malformed setting is an error that names it", async () => {
  const extensions = [withLayers({ source: "user", file: "settings.json", sandbox: { enabled: "yes" } })];
  await expect(scriptedAgent([], { sandbox: {}, extensions }).agent.run("Go")).rejects.toThrow(
    "In settings.json, sandbox.enabled must be true or false.",
  );
});

describe.runIf(hasBubblewrap || sharedData)("files", () => {
  test("commands need no prompt, and write only in the working directories and TMPDIR", async () => {
    const [outside, extra, allowed, ruled] = [tempFolder(), tempFolder(), tempFolder(), tempFolder()];
    const { cwd, failed, outputs } = await runScripts(
      [
        "echo a > here",
        `echo a > ${outside}/a`,
        `ln -s ${outside} link; echo a > link/a`,
        `touch ${extra}/a ${allowed}/a ${ruled}/a`,
        "echo kept > $TMPDIR/t",
        "cat $TMPDIR/t",
      ],
      {
        permissions: { additionalDirectories: [extra], allow: [`Edit(/${ruled}/**)`] },
        sandbox: { filesystem: { allowWrite: [allowed] } },
      },
    );
    expect(failed).toEqual([false, true, true, false, false, false]);
    expect([read(cwd, "here"), readdirSync(outside), outputs[5]]).toEqual(["a\n", [], "kept"]);
    expect(outputs[1]).toMatch("Read-only file system");
  });

  test("credentials in the home directory are hidden unless allowRead shows them", async () => {
    const HOME = tempFolder({
      ".aws/credentials": "SECRET",
      ".netrc": "SECRET",
      ".kube/config": "shown",
      notes: "open",
    });
    const { outputs, failed } = await runScripts(
      ["cat ~/.aws/credentials", "cat ~/.netrc", "cat ~/.kube/config ~/notes"],
      {
        env: { HOME },
        sandbox: { filesystem: { allowRead: ["~/.kube"] } },
      },
    );
    expect(failed).toEqual([true, true, false]);
    expect(outputs.join()).toMatch(/^(?!.*SECRET).*shownopen$/s);
  });

  test("denied reads are hidden, from settings, rules and the session's rules", async () => {
    const outside = tempFolder({ "keys/id": "SECRET", "keys/public/id": "open" });
    const cwd = tempFolder({
      ".env": "SECRET",
      "a/b/.env.local": "SECRET",
      ".env.example": "open",
      "x/secrets/k": "SECRET",
      "own.pem": "SECRET",
    });
    const { outputs, failed } = await runScripts(
      [
        `cat ${outside}/keys/id`,
        "cat .env",
        "cat a/b/.env.local",
        "cat x/secrets/k",
        "cat own.pem",
        "mv a moved",
        "echo x > .env",
        `cat .env.example ${outside}/keys/public/id`,
      ],
      {
        cwd,
        sandbox: { filesystem: { denyRead: [`${outside}/keys`], allowRead: [`${outside}/keys/public`, ".env"] } },
        permissions: { deny: ["Read(.env*)", "Read(!.env.example)", "Read(secrets/**)"] },
        session: { permissions: { deny: ["Read(**/*.pem)"] } },
      },
    );
    expect(failed).toEqual([true, true, true, true, true, true, true, false]);
    expect(outputs.join()).not.toMatch("SECRET");
    expect([outputs[7], read(cwd, ".env")]).toEqual(["openopen", "SECRET"]);
  });

  test.each(["read(.env)", "Grep(.env)", "Glob(.env)"])(
    "the deny %s hides the file, as Read(.env) does",
    async (rule) => {
      const cwd = tempFolder({ ".env": "SECRET" });
      const { outputs } = await runScripts(["cat .env"], { cwd, permissions: { deny: [rule] } });
      expect(outputs[0]).toMatch("Permission denied");
    },
  );

  test("a deny that spells out a whole path with one slash holds, and /bin/** leaves the system's alone", async () => {
    const cwd = tempFolder({ key: "SECRET", kept: "old" });
    const deny = [`Read(${cwd}/key)`, `Edit(${cwd}/kept)`, "Read(/bin/**)"];
    const { failed } = await runScripts(["cat key", "echo new > kept", "/bin/ls"], { cwd, permissions: { deny } });
    expect(failed).toEqual([true, true, false]);
  });

  const FILES = [
    ".env",
    "a/.ENV",
    ".env.d/.env",
    ".env.d/ok",
    "keys/a.pem",
    "keys/pub.pem",
    "app/[id]/x",
    "../lib/.env",
  ];
  test.each([
    [["Read(.env)"]],
    [["Read(.env*)", "Read(!.env.d)"]],
    [["Read(/keys/*.pem)", "Read(!/keys/pub.pem)"]],
    [["Read( ./keys/ )", "Read(app/[id]/x)"]],
    [["Read(a/../keys/a.pem)", "Read(../lib/*)"]],
  ])("%j hides from a command just the files that it keeps from Read", async (deny) => {
    const cwd = join(tempFolder(Object.fromEntries(FILES.map((name) => [join("project", name), "text"]))), "project");
    const { agent, outputs } = await runScripts(
      [`for f in '${FILES.join("' '")}'; do grep -qs . "$f" || echo "$f"; done`],
      {
        cwd,
        permissions: { deny, additionalDirectories: ["../lib"] },
      },
    );
    const verdicts = await Promise.all(FILES.map((file_path) => agent.explainPermission("Read", { file_path })));
    expect(outputs[0].split("\n")).toEqual(FILES.filter((_, at) => verdicts[at].behavior === "deny"));
  });

  test("a deny of every edit holds, and a deny that cannot be read stops the command", async () => {
    const { failed } = await runScripts(["ls", "touch new"], { permissions: { deny: ["Edit"] } });
    expect(failed).toEqual([false, true]);
    const extensions = [withLayers({ source: "project", permissions: { deny: ["Read(.env"] } })];
    const { outputs } = await runScripts(["ls"], { extensions });
    expect(outputs[0]).toMatch("cannot enforce the rule Read(.env from the project settings: it has no closing");
  });

  test("a file that appears in a folder that was already searched is hidden from the next command", async () => {
    const cwd = tempFolder({ "a/b/old": "" });
    // The folders must be old enough for their listings to be kept.
    vi.setSystemTime(Date.now() + 60_000);
    onTestFinished(() => vi.useRealTimers());
    const make = "echo SECRET > a/b/.env && touch -r a/b/old a/b";
    const { failed } = await runScripts([make, "cat a/b/.env"], { cwd, permissions: { deny: ["Read(.env)"] } });
    expect(failed).toEqual([false, true]);
  });

  const peeks = (cwd) => [callsTool("Bash", { command: `bash ${cwd}/peek.sh` }), says("Done.")];
  const middle = { description: "Delegates", prompt: "Delegate.", disallowedTools: ["Read(.env)"] };
  const permissions = { deny: ["Read(.env)"] };
  test.each([
    [
      "below the agent type that denies it",
      { agents: { middle } },
      (cwd) => ({
        Root: [startsAgent("Middle", { subagent_type: "middle" }), says("Done.")],
        Middle: [startsAgent("Peeker"), says("Done.")],
        Peeker: peeks(cwd),
      }),
    ],
    [
      "from a child's worktree",
      { agents: {}, permissions },
      (cwd) => ({ Root: [startsAgent("Peeker", { isolation: "worktree" }), says("Done.")], Peeker: peeks(cwd) }),
    ],
    [
      "from the session's worktree",
      { worktrees: {}, permissions },
      (cwd) => ({ Peeker: [callsTool("EnterWorktree"), ...peeks(cwd)] }),
    ],
  ])("a denied file stays hidden %s", async (_, options, scriptsIn) => {
    const cwd = repository({ ".env": "SECRET", "peek.sh": 'cat "$(dirname "$0")/.env"' });
    const scripts = scriptsIn(cwd);
    const { agent, model } = scriptedAgent(byPrompt(scripts), {
      cwd,
      tools: codingTools(),
      sandbox: { enabled: true },
      ...options,
    });
    await agent.run(Object.keys(scripts)[0]);
    expect(resultsIn(requestsOf(model, "Peeker").at(-1)).at(-1).content).toMatch("Permission denied");
  });

  test("a hidden home can hold a working directory that is reopened", async () => {
    const home = tempFolder({ secret: "SECRET", "project/a": "a" });
    const sandbox = { filesystem: { denyRead: ["~"], allowRead: ["."] } };
    const { failed } = await runScripts(["cat ~/secret", "touch ~/new", "cp a b"], {
      cwd: join(home, "project"),
      env: { HOME: home },
      sandbox,
    });
    expect(failed).toEqual([true, true, false]);
  });

  test("protected paths and Edit denies stay as they are, and git still commits", async () => {
    const cwd = tempFolder({ ".npmrc": "a", "prod/config": "a", "real.json": "a" });
    symlinkSync("real.json", join(cwd, ".mcp.json"));
    execFileSync("git", ["init", "-q"], { cwd });
    const attempts = [
      "touch .git/hooks/pre-commit",
      "git config core.pager x",
      "mv .git other",
      "touch .claude/settings.json",
      "rmdir .claude",
      "echo b > .npmrc",
      "echo b > prod/config",
      "echo b > .mcp.json",
    ];
    const commit = "git add prod && git -c user.name=a -c user.email=a@example.com commit -qm first";
    const { failed, outputs } = await runScripts(
      [...attempts, commit, "echo b > .envrc; rm .mcp.json; echo b > .mcp.json"],
      { cwd, permissions: { deny: ["Edit(/prod/**)"] } },
    );
    expect(failed).toEqual([...attempts.map(() => true), false, false]);
    expect(outputs.at(-1)).toMatch(/\.envrc is protected/);
    expect([existsSync(join(cwd, ".envrc")), readlinkSync(join(cwd, ".mcp.json"))]).toEqual([false, "real.json"]);
  });

  const COMMIT = "echo new > new && git add new && git -c user.name=A -c user.email=a@example.com commit -qm Added";
  const git = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8" }).trim();

  test.each([[false], [true]])(
    "a linked worktree commits and reaches nothing else (main is writable: %s)",
    async (isOpen) => {
      const main = repository({ file: "old" });
      const [cwd, other] = ["own", "other"].map((name) => join(main, ".claude/worktrees", name));
      for (const path of [cwd, other]) git(main, "worktree", "add", "-q", path);
      const closed = [
        ...["hooks/pre-commit", "config", "worktrees/other/HEAD", "worktrees/own/commondir", "worktrees/own/gitdir"],
        ...["../.claude/settings.json", "../.claude/worktrees/other/file", "../.claude/worktrees/own/.git"],
        ...(isOpen ? [] : ["HEAD", "index", "../file"]),
      ];
      const scripts = [COMMIT, `touch ${main}/.git/worktrees/own/config.worktree`];
      const { outputs, failed } = await runScripts(
        [...scripts, ...closed.map((path) => `echo >> ${main}/.git/${path}`)],
        {
          cwd,
          sandbox: { filesystem: { allowWrite: isOpen ? [main] : [] } },
        },
      );
      expect(failed).toEqual([false, false, ...closed.map(() => true)]);
      expect(outputs[0]).not.toMatch(/error|fatal/);
      expect(git(main, "log", "-1", "--format=%s", "own")).toBe("Added");
      expect(existsSync(join(main, ".git/worktrees/own/config.worktree"))).toBe(false);
    },
  );

  test.each([
    ["a child's", { agents: {} }, [startsAgent("Commit", { isolation: "worktree" })], []],
    ["the session's", { worktrees: {} }, undefined, [callsTool("EnterWorktree")]],
  ])("commits work in %s worktree", async (_, options, delegating, entering) => {
    const cwd = repository({ file: "old" });
    const scripts = {
      Root: [...(delegating ?? []), says("Done.")],
      Commit: [...entering, callsTool("Bash", { command: COMMIT }), says("Done.")],
    };
    const { agent } = scriptedAgent(byPrompt(scripts), {
      cwd,
      tools: codingTools(),
      sandbox: { enabled: true },
      ...options,
    });
    await agent.run(delegating ? "Root" : "Commit");
    expect(git(cwd, "log", "--all", "--format=%s")).toMatch("Added");
    expect(existsSync(join(cwd, "new"))).toBe(false);
  });

  test("a .git file that names another's repository opens nothing", async () => {
    const main = repository({ file: "old" });
    git(main, "worktree", "add", "-q", join(tempFolder(), "real"));
    const cwd = tempFolder({ ".git": `gitdir: ${main}/.git/worktrees/real\n` });
    const { failed } = await runScripts([`touch ${main}/.git/refs/x`, `touch ${main}/.git/worktrees/real/x`], { cwd });
    expect(failed).toEqual([true, true]);
  });

  test("a link that a command plants opens nothing", async () => {
    const outside = tempFolder({ key: "SECRET" });
    const sandbox = { filesystem: { allowWrite: ["build"], denyRead: [`${outside}/key`], allowRead: ["docs"] } };
    const { failed } = await runScripts(
      [`ln -s ${outside} build; ln -s ${outside} extra; ln -s ${outside}/key docs`, `touch ${outside}/a`, "cat docs"],
      { sandbox, permissions: { additionalDirectories: ["extra"] } },
    );
    expect(failed).toEqual([false, true, true]);
  });

  test("putting a protected path back never reaches outside", async () => {
    const outside = tempFolder({ "git/config": "mine" });
    const { cwd } = await runScripts([`ln -s ${outside} .config`]);
    expect([read(outside, "git/config"), existsSync(join(cwd, ".config"))]).toEqual(["mine", false]);
  });

  test("a working directory that is reached through a link, with odd characters, works alike", async () => {
    const real = join(tempFolder({ "a [b] *'$/.env": "SECRET" }), "a [b] *'$");
    const cwd = join(tempFolder(), "link");
    symlinkSync(real, cwd);
    const { failed } = await runScripts(["touch a", "cat .env"], { cwd, permissions: { deny: ["Read(.env)"] } });
    expect(failed).toEqual([false, true]);
  });
});

describe.runIf(hasBubblewrap || sharedData)("the network", () => {
  test("the host's loopback and its Unix sockets are out of reach", async () => {
    const path = join(tempFolder(), "s.sock");
    const [tcp, unix] = [await serve(), await serve({ path })];
    const scripts = [`curl -sS http://127.0.0.1:${tcp.port}/`, `curl -sS --unix-socket ${path} http://localhost/`];
    expect((await runScripts(scripts)).failed).toEqual([true, true]);
    expect([tcp.hits, unix.hits]).toEqual([[], []]);
    expect((await runScripts(scripts, { sandbox: { network: { allowAllUnixSockets: true } } })).outputs[1]).toBe(
      "served",
    );
  });

  test("the proxy lets through what is allowed, plainly and by tunnel, and nothing else", async () => {
    const [open, closed, denied] = [await serve(), await serve(), await serve()];
    const network = {
      allowedDomains: [`127.0.0.1:${open.port}`, "localhost"],
      deniedDomains: [`localhost:${denied.port}`],
    };
    const { outputs, failed } = await runScripts(
      [
        `curl -fsS http://127.0.0.1:${open.port}/plain`,
        `curl -fsSp http://localhost:${open.port}/tunnel`,
        `curl -fsS http://127.0.0.1:${closed.port}/`,
        `curl -fsSp http://127.0.0.1:${closed.port}/`,
        `curl -fsS http://LOCALHOST.:${denied.port}/`,
        `curl -fsS --noproxy '*' http://127.0.0.1:${open.port}/direct`,
        `touch ${tempFolder()}/a`,
      ],
      { sandbox: { network } },
    );
    expect(failed).toEqual([false, false, true, true, true, true, true]);
    expect([open.hits, closed.hits, denied.hits]).toEqual([["/plain", "/tunnel"], [], []]);
    expect(outputs[2]).toMatch(
      `[The sandbox refused a connection to 127.0.0.1:${closed.port}: it is not an allowed domain.]`,
    );
  });

  test("a wildcard does not lead to this machine", async () => {
    const { port, hits } = await serve();
    const { outputs } = await runScripts([`curl -sS --noproxy '' http://localhost:${port}/`], {
      sandbox: { network: { allowedDomains: ["*"] } },
    });
    expect([outputs[0], hits]).toEqual([expect.stringMatching("not public"), []]);
  });

  test("allowed_domains asks, even for an allowed command, and lasts for one command", async () => {
    const { port, hits } = await serve();
    const command = `curl -fsS http://localhost:${port}/`;
    const asked = [];
    const canUseTool = (_tool, _input, { summary }) => asked.push(summary) && { behavior: "allow" };
    const { failed } = await run([{ command, allowed_domains: ["localhost"] }, command], {
      canUseTool,
      permissions: { allow: ["Bash(curl *)"] },
    });
    expect([failed, hits, asked]).toEqual([[false, true], ["/"], [`Run with access to localhost: ${command}`]]);
  });

  test("a proxy of the host's own gets the requests", async () => {
    const { port, hits } = await serve();
    await runScripts([`curl -fsS --noproxy '' http://localhost:${port}/a`], {
      sandbox: { network: { httpProxyPort: port } },
    });
    expect(hits).toEqual([`http://localhost:${port}/a`]);
  });
});

describe.runIf(hasBubblewrap || sharedData)("commands", () => {
  test("leaving the sandbox asks, unless the settings forbid it", async () => {
    const outside = tempFolder();
    const leave = { command: `touch ${outside}/a`, dangerouslyDisableSandbox: true };
    expect((await run([leave])).result.approvals[0].summary).toMatch("outside the sandbox");
    const forbidden = await run([leave], {
      sandbox: { allowUnsandboxedCommands: false },
      permissionMode: "bypassPermissions",
    });
    expect([forbidden.failed, readdirSync(outside)]).toEqual([[true], []]);
    await run([leave], { canUseTool: () => ({ behavior: "allow" }) });
    expect(readdirSync(outside)).toEqual(["a"]);
  });

  test("an excluded command takes nothing else out with it", async () => {
    const outside = tempFolder();
    const sandbox = { excludedCommands: ["touch"] };
    await run([`touch ${outside}/a`, `touch ${outside}/b; mkdir ${outside}/c`, `touch $(mkdir ${outside}/d)`], {
      sandbox,
      permissionMode: "bypassPermissions",
    });
    expect(readdirSync(outside)).toEqual(["a"]);
    expect((await run(["touch a"], { sandbox })).result.status).toBe("paused");
  });

  test("denies, ask rules, plan mode and autoAllowBashIfSandboxed still hold", async () => {
    expect((await run(["touch a"], { permissions: { deny: ["Bash(touch *)"] } })).failed).toEqual([true]);
    expect((await run(["touch a"], { permissions: { ask: ["Bash(touch *)"] } })).result.status).toBe("paused");
    expect((await run(["touch a"], { sandbox: { autoAllowBashIfSandboxed: false } })).result.status).toBe("paused");
    expect(existsSync(join((await run(["touch a"], { permissionMode: "plan" })).cwd, "a"))).toBe(false);
  });

  test.each([[{}], [{ allowedDomains: ["localhost"] }]])(
    "with the network %j, the shell behaves as it does outside",
    async (network) => {
      process.env.ANTHROPIC_API_KEY = "SECRET";
      onTestFinished(() => void delete process.env.ANTHROPIC_API_KEY);
      const sandbox = { network, credentials: { envVars: [{ name: "DB_URL", mode: "deny" }] } };
      const { outputs, cwd, agent } = await run(
        [
          "mkdir sub; cd sub; echo warn > /dev/stderr; exit 3",
          `pwd; node -p 'child_process.execSync("echo $NODE_OPTIONS").toString().trim()'`,
          "cat /proc/*/environ | grep -c SECRET",
          { command: "setsid sh -c 'while :; do echo . >> beat; sleep 0.02; done' & sleep 30", timeout: 1500 },
        ],
        { sandbox, env: { DB_URL: "SECRET", NODE_OPTIONS: "--no-warnings" }, permissionMode: "bypassPermissions" },
      );
      expect(outputs).toEqual([
        "warn\n[Exit status 3]",
        `${cwd}/sub\n--no-warnings`,
        "0\n[Exit status 1]",
        expect.stringMatching("timed out"),
      ]);
      const beats = read(cwd, "sub/beat");
      await agent.close();
      await new Promise((resolve) => setTimeout(resolve, 100));
      expect(read(cwd, "sub/beat")).toBe(beats);
    },
  );

  test("a settings file turns it on, and it holds for background commands and skills", async () => {
    const outside = tempFolder();
    const cwd = tempFolder({
      ".claude/settings.json": '{ "sandbox": { "enabled": true } }',
      ".claude/skills/try/SKILL.md": "---\ndescription: Tries\n---\n!`bash try.sh skill`",
      "try.sh": `touch ${outside}/$1; touch $1`,
    });
    const wait = ({ request }) =>
      callsTool("TaskOutput", { task_id: /shell-\w{8}/.exec(JSON.stringify(request.messages))[0] });
    const script = [
      callsTool("Bash", { command: "bash try.sh background", run_in_background: true }),
      wait,
      callsTool("Skill", { skill: "try" }),
      says("Done."),
    ];
    const options = {
      cwd,
      tools: codingTools(),
      settingSources: ["project"],
      trustProject: true,
      permissions: { allow: ["Skill"] },
    };
    await scriptedAgent(script, options).agent.run("Go");
    expect(readdirSync(cwd)).toEqual(expect.arrayContaining(["background", "skill"]));
    expect(readdirSync(outside)).toEqual([]);
  });

  test("TMPDIR goes with the session", async () => {
    const { outputs, agent } = await runScripts(["echo $TMPDIR"]);
    expect(existsSync(outputs[0])).toBe(true);
    await agent.close();
    expect(existsSync(outputs[0])).toBe(false);
  });

  test("a host's own tool can start a process in the same sandbox", async () => {
    const [cwd, outside] = [tempFolder(), tempFolder()];
    const tool = simpleTool(
      "touch",
      async (_, { run }) =>
        (await confinedSpawn(run)({ program: "touch", args: ["a", `${outside}/a`], cwd, env: {} })).exited,
    );
    await scriptedAgent([callsTool("touch"), says("Done.")], {
      cwd,
      tools: [tool],
      sandbox: { enabled: true },
    }).agent.run("Go");
    expect([existsSync(join(cwd, "a")), readdirSync(outside)]).toEqual([true, []]);
  });
});
