import { spawnSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codingTools } from "halyard/coding";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { isProcessAlive, scriptedAgent, tempFolder } from "./support/index.js";

/** A session in which each `call` is one run. */
function shellSession(cwd = tempFolder()) {
  const steps = [];
  const options = { cwd, tools: codingTools(), permissionMode: "bypassPermissions" };
  const { agent, eventsOf, model } = scriptedAgent(() => steps.shift() ?? says("Done"), options);
  const session = agent.session();
  const call = async (tool, input, runOptions?) => {
    steps.push(callsTool(tool, input));
    await session.run("Go", runOptions);
    return eventsOf("tool_finished").at(-1);
  };
  const pid = () => Number(readFileSync(join(cwd, "pid"), "utf8"));
  return {
    agent,
    cwd,
    eventsOf,
    model,
    steps,
    call,
    pid,
    bash: (command, more = {}) => call("Bash", { command, ...more }),
  };
}

describe("SH-1", () => {
  test.each(["sleep 60 &", "(while :; do echo tick >&2; sleep 0.2; done) &", "nohup sleep 60 >/dev/null 2>&1 &"])(
    "%s does not hold the call, and is ended with the agent",
    async (background) => {
      const { agent, bash, pid } = shellSession();
      expect((await bash(`${background} echo $! > pid; echo ok`)).content).toMatch(/^ok$/m);
      expect(isProcessAlive(pid())).toBe(true);
      await agent.close();
      await vi.waitFor(() => expect(isProcessAlive(pid())).toBe(false));
    },
  );

  test("agent.run leaves nothing behind", async () => {
    const { agent, steps, pid } = shellSession();
    steps.push(callsTool("Bash", { command: "sleep 60 & echo $! > pid" }));
    await agent.run("Go");
    await vi.waitFor(() => expect(isProcessAlive(pid())).toBe(false));
  });
});

describe("SH-2", () => {
  test("nothing waits for input or has a terminal", async () => {
    const { bash } = shellSession();
    expect((await bash("cat")).content).toBe("(no output)");
    expect((await bash("read answer < /dev/tty")).isError).toBe(true);
    await bash("git init -q && git config user.name a && git config user.email a@b.example && touch f && git add f");
    expect(await bash("git commit")).toMatchObject({ isError: true, content: expect.stringContaining("-m") });
    expect((await bash("git commit -qm first && git --paginate log --format=%s")).content).toBe("first");
  });

  test("a timeout ends the whole group, even one that ignores SIGTERM, and keeps the partial output", async () => {
    const { bash, pid } = shellSession();
    const result = await bash("trap '' TERM; sleep 60 & echo $! > pid; echo partial; wait", { timeout: 1000 });
    expect(result).toMatchObject({
      isError: true,
      content: expect.stringMatching(/^partial\n.*timed out after 1000 ms/),
    });
    await vi.waitFor(() => expect(isProcessAlive(pid())).toBe(false));
  });

  test("output is reported while it runs, and an abort ends it", async () => {
    const { agent, call, pid } = shellSession();
    const controller = new AbortController();
    agent.on("tool_progress", ({ progress }) => progress.output === "started\n" && controller.abort());
    const result = await call(
      "Bash",
      { command: "echo $$ > pid; echo started; sleep 60" },
      { signal: controller.signal },
    );
    expect(result.content).toMatch(/^started\n.*interrupted/);
    await vi.waitFor(() => expect(isProcessAlive(pid())).toBe(false));
  });
});

test("SH-3: the directory carries over, and when it is gone the shell goes back to the root", async () => {
  const { bash, cwd } = shellSession();
  await bash("mkdir 'a b' && cd 'a b' && exit 3");
  expect((await bash("pwd")).content).toBe(join(cwd, "a b"));
  rmSync(join(cwd, "a b"), { recursive: true });
  expect((await bash("touch wrong-place")).content).toContain("is gone");
  expect((await bash("pwd; ls")).content).toBe(cwd);
});

test("a session's directory that does not exist is named as the cause", async () => {
  const { bash, cwd } = shellSession(join(tempFolder(), "typo"));
  expect((await bash("pwd")).content).toContain(`The session's directory ${cwd} does not exist`);
});

describe("SH-4", () => {
  test("yes in the foreground stays bounded and times out", async () => {
    const { bash, call, eventsOf } = shellSession();
    const { content, toolUseId } = await bash("yes", { timeout: 1000 });
    expect(content.length).toBeLessThan(4000);
    expect(content).toContain("timed out");
    expect(JSON.stringify(eventsOf("tool_progress")).length).toBeLessThan(200_000);
    const marked = await call("ReadResult", { handle: `result-${toolUseId}`, pattern: "bytes of output are left out" });
    expect(marked.content).toMatch(/^offset 524\d\d\d:/);
  });

  test("yes in the background stays bounded, and can be followed and stopped", async () => {
    const { bash, call } = shellSession();
    const task_id = (await bash("yes", { run_in_background: true })).data.backgroundTaskId;
    const { content } = await call("TaskOutput", { task_id, timeout: 500 });
    expect(content).toMatch(/^It is still running/);
    expect(Number(/of (\d+) characters/.exec(content)[1])).toBeLessThan(1_100_000);
    expect((await call("TaskStop", { task_id })).content).toMatch(/^It was stopped/);
  });

  test("GBK and binary bytes become valid text", async () => {
    const { content } = await shellSession().bash(String.raw`printf 'a\xd6\xd0\xffb\0c\0'`);
    expect(content).toMatch(/^a\ufffd+b\0c\0$/);
  });
});

test("a background command's end can be waited for", async () => {
  const { bash, call } = shellSession();
  const task_id = (await bash("echo built; exit 2", { run_in_background: true })).data.backgroundTaskId;
  expect((await call("TaskOutput", { task_id })).content).toBe("It exited with status 2.\nbuilt\n");
});

test.each([
  `echo a | { read x; [ "$x" != b ] && echo differs; }`,
  `[ $$ = $BASHPID ] && echo "$0 $# same" | cat`,
  "cat <<'EOF' | tr a-z A-Z\nit's $HOME != `x`\nEOF",
  "echo one | wc -l # trailing ' comment",
  "echo out; echo err >&2; echo again > /dev/stderr; false | true; exit 7",
  "set -euo pipefail; echo $LINENO; no-such-program | cat; echo unreachable",
  "echo 'unclosed",
  "set -x; exec 3>f; echo kept >&3; cat f",
  "trap 'echo bye' EXIT; echo hi; echo ${BASH_ENV-unset} \\",
  "exec echo replaced",
])("SH-5: %j gives what the shell itself gives", async (command) => {
  const direct = spawnSync("sh", ["-c", '{ bash -c "$1"; echo $? >&3; } 3>&2 2>&1 | cat', "sh", command], {
    cwd: tempFolder(),
    encoding: "utf8",
    stdio: ["ignore", "pipe", "pipe"],
  });
  const { content, data } = await shellSession().bash(command);
  expect(data.exitCode).toBe(Number(direct.stderr));
  expect(content.replace(/\n\[Exit status \d+\]$/, "")).toBe(direct.stdout.replace(/\n$/, ""));
});
