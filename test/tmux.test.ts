import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tmuxBackend } from "halyard/agents";
import { fileStore } from "halyard/file-store";
import { callsTool, says, together } from "halyard/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { isProcessAlive, resultsIn, scriptedAgent, tempFolder } from "./support/index.js";

const module = new URL("fixtures/pane-agent.ts", import.meta.url);
const child = (prompt, more = {}) =>
  callsTool("Agent", { description: "A job", prompt, run_in_background: false, ...more });
const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

function paneAgent(script, backendOptions = {}, options = {}) {
  const dir = tempFolder();
  const socketPath = join(dir, "tmux");
  vi.stubEnv("PANE_TEST_DIR", dir);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    spawnSync("tmux", ["-S", socketPath, "kill-server"]);
  });
  const agentBackend = tmuxBackend({ module, socketPath, execArgv: ["--import", "tsx"], ...backendOptions });
  const made = scriptedAgent(script, { store: fileStore(join(dir, "store")), agents: {}, agentBackend, ...options });
  return {
    ...made,
    tmux: (...values) => execFileSync("tmux", ["-S", socketPath, ...values], { encoding: "utf8" }),
    hangingPid: () => eventually(() => Number(readFileSync(join(dir, "pid"), "utf8"))),
    answers: () => resultsIn(made.model.requests.at(-1)).map(({ content }) => JSON.stringify(content)),
  };
}

test("wrong options are named", () => {
  expect(() => tmuxBackend({})).toThrow("module");
  expect(() => tmuxBackend({ module, session: "a:b" })).toThrow("session");
});

// Each pane compiles the source anew, which is too slow for every `npm test`.
describe.runIf(process.env.HALYARD_TEST_FULL)("in tmux", { timeout: 120_000 }, () => {
  test("each child is a process in its own pane, and its answer, events and cost come back", async () => {
    const { agent, answers, eventsOf } = paneAgent([together(child("Use where"), child("Use where")), says("Done")]);
    const { costBreakdown, costUsd } = await agent.session({ env: { TOKEN: "t0ken" } }).run("Go");
    const places = answers().map((answer) => /Got (\d+) (%\d+) t0ken/.exec(answer));
    expect(new Set([process.pid, ...places.map(([, pid]) => Number(pid))]).size).toBe(3);
    expect(eventsOf("child_event").filter(({ event }) => event.type === "tool_finished")).toHaveLength(2);
    expect(costUsd).toBeGreaterThan(costBreakdown.turn);
    await eventually(() => expect(places.filter(([, pid]) => isProcessAlive(Number(pid)))).toEqual([]));
  });

  test("SUB-3: the pane shows the work as plain text, and an abort stops it", async () => {
    const { agent, tmux, hangingPid } = paneAgent([child("Use hang")]);
    const controller = new AbortController();
    const running = agent.run("Go", { signal: controller.signal });
    const pid = await hangingPid();
    await eventually(() => expect(tmux("capture-pane", "-p", "-t", "halyard:")).toMatch(/On it]2;hijacked\n> hang/));
    expect(tmux("list-panes", "-a", "-F", "#{pane_title}")).toBe("A job\n");
    controller.abort();
    const { status, sessionId } = await running;
    expect(status).toBe("aborted");
    await eventually(() => expect(isProcessAlive(pid)).toBe(false));
    expect((await agent.sessions.list({ parentId: sessionId })).sessions).toMatchObject([{ status: "aborted" }]);
  });

  test.each([
    ["closed", /abort|stopped/i, ({ tmux }) => tmux("kill-pane", "-t", "halyard:")],
    ["killed", /pane died/, ({ pid }) => process.kill(pid, "SIGKILL")],
  ])("SUB-3: the parent is told the truth about a pane that is %s", async (_, reason, end) => {
    const { agent, tmux, hangingPid, answers } = paneAgent([child("Use hang"), says("Pity")]);
    const running = agent.run("Go");
    end({ tmux, pid: await hangingPid() });
    await running;
    expect(answers()).toEqual([expect.stringMatching(reason)]);
    expect(answers()[0]).toContain("On it");
  });

  test("a child's approval is answered on the root, and a new pane goes on", async () => {
    const { agent, answers } = paneAgent([child("Use pay"), says("Done")]);
    const { session, approvals } = await agent.run("Go");
    await session.respond(approvals[0].id, { behavior: "allow" });
    await session.resume();
    expect(answers()).toEqual([expect.stringContaining("Got paid")]);
  });

  test("a teammate in a pane reaches the lead's mailbox", async () => {
    const opening = [
      callsTool("TeamCreate", { team_name: "crew" }),
      child('Use SendMessage with {"to":"lead","message":"From afar"}', { name: "ann" }),
    ];
    const { agent, model } = paneAgent(({ index }) => opening[index] ?? says("Waiting"), {}, { coordinator: true });
    await agent.run("Go");
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain('from=\\"ann\\">\\nFrom afar');
  });

  test.each([
    [{ module: "/no/such/module.js" }, "Cannot find module"],
    [{ module: "packages/core/src/index.ts" }, "default export is not an agent"],
    [{ execArgv: ["--no-such-flag"] }, "ended as it started"],
    [{ socketPath: "/no/such/folder/socket" }, "No tmux pane could be opened"],
  ])("a pane that cannot start says why: %j", async (backendOptions, reason) => {
    const { agent, answers } = paneAgent([child("Use where"), says("Pity")], backendOptions);
    await agent.run("Go");
    expect(answers()).toEqual([expect.stringContaining(reason)]);
  });
});
