import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { callsTool, says, startMockApi, together } from "halyard/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { chatInTmux } from "./support/chat-terminal.js";
import { isProcessAlive, resultsIn, tempFolder } from "./support/index.js";

/** `--live`, on a mock of the API. */
async function liveChat(script, files = {}) {
  const api = await startMockApi(script);
  onTestFinished(() => api.close());
  const cwd = tempFolder(files);
  const variables = { INIT_CWD: cwd, ANTHROPIC_BASE_URL: api.baseURL, ANTHROPIC_API_KEY: "mock-key" };
  const store = tempFolder();
  const start = (...flags) => chatInTmux(["--live", "--store", store, ...flags], variables);
  return { api, cwd, start, chat: await start() };
}

describe.runIf(process.env.HALYARD_TEST_FULL)("the chat in tmux", { timeout: 120_000 }, () => {
  test("fixes the sample project, and finds the session again", async () => {
    const chat = await chatInTmux();
    chat.say("fix the failing test");
    await chat.shows(/[├└] . Explore: Read the tests · \d call[\s\S]*\[>\] Find the cause/);
    await chat.shows(/Allow Edit\?[\s\S]*2 \+ .*\n.*item\.quantity[\s\S]*Allow always +Edit\(/);
    // The marked words wrap, and must keep their colour.
    expect(chat.text("-e")).toMatch(/48;2;31;99;55m(\p{Cc}\[1m)?item\.quantity/u);
    chat.press("Enter");
    await chat.shows("Allow Bash?");
    chat.press("Enter");
    await chat.shows(/ {2}ok 2 - counts[\s\S]*Both tests pass/);
    await chat.isIdle();
    const [status] = /claude-\S+ +\$0\.0\d+ +context [\d.]+K \([\d.]+%\)(?= +rate limit [\d.]+% left)/.exec(
      chat.text(),
    );

    chat.say("/new");
    await chat.shows("$0.000");
    chat.say("/theme dark-colorblind");
    chat.say("/resume");
    await chat.shows(/Resume a session[\s\S]*❯ fix the failing test/);
    chat.press("Enter");
    await chat.shows(/── Session [\s\S]*Both tests pass/);
    await chat.shows(status);
    expect(chat.text("-e")).toMatch(/48;2;23;84;140m(\p{Cc}\[1m)?item\.quantity/u);

    chat.press("/", "e", "x", "Tab");
    chat.say("src/cart.mjs");
    await chat.shows(/Explain src\/cart\.mjs in two sentences[\s\S]*adds up a cart/);
    await chat.isIdle();
    chat.say("/compact");
    await chat.shows("The conversation was summarised.");
    await chat.isIdle();
    chat.say("/quit");
    await chat.shows("exit 0");
  });

  test("reddens in a stall, takes the broken reply back, and delivers a steer", async () => {
    const chat = await chatInTmux();
    chat.say("stall");
    await chat.shows("be taken back");
    chat.say("hurry up");
    await chat.shows("queued: hurry up");
    await chat.shows(/38;2;255;95;95m. No word from the model/, "-e");
    await chat.shows(/Trying again[\s\S]*Noted: “hurry up”|second attempt[\s\S]*“hurry up”/);
    expect(chat.text()).not.toMatch(/be taken back|queued/);
  });

  test("asks questions, and has a plan approved", async () => {
    const chat = await chatInTmux();
    chat.press("BTab");
    await chat.shows("acceptEdits mode");
    chat.say("plan a feature");
    await chat.shows(/When should tax apply\?[\s\S]*plan mode/);
    chat.say("Never");
    await chat.shows("What should I add?");
    chat.press("Space", "Down", "Space", "Enter");
    await chat.shows(/Answer: Never[\s\S]*Answer: Tests, Docs[\s\S]*Go ahead with this plan\?[\s\S]*taxPercent/);
    chat.press("Down", "Enter");
    await chat.shows(/The plan is approved[\s\S]*acceptEdits mode/);
  });

  test("passes on no control sequence, though each is cut after its first character", async () => {
    const chat = await chatInTmux();
    chat.say("escape codes");
    await chat.shows(/From the model: �\]0;owned�[\s\S]*Allow Bash\?[\s\S]*�\[2J/);
    chat.press("Enter");
    await chat.shows(/✓ Run node[\s\S]*None of that/);
    for (const sequence of ["\x1b]", "\x07", "\x1b[2J", "\x9b", "\u202e"]) expect(chat.bytes()).not.toContain(sequence);
  });

  test("remembers an allow, passes on a denial's words, and interrupts a command", async () => {
    const touch = callsTool("Bash", { command: "touch a" });
    const headers = { "anthropic-ratelimit-requests-limit": "50", "anthropic-ratelimit-requests-remaining": "4" };
    const waits = together(callsTool("Bash", { command: "echo $$ > pid; echo waiting; sleep 600" }), { headers });
    const removes = callsTool("Bash", { command: "rm a" });
    const { api, chat, cwd } = await liveChat([touch, touch, removes, removes, waits]);
    chat.say("go");
    await chat.shows("Allow always");
    chat.press("Down", "Enter");
    await chat.shows(/Allow Bash\?.*rm a/);
    chat.say("keep it");
    await chat.shows(/keep it[\s\S]*Allow Bash\?.*rm a/);
    chat.press("Up", "Enter");
    await chat.shows(/Allow Bash\?[\s\S]*sleep 600[\s\S]*rate limit 8% left/);
    expect(resultsIn(api.requests[4]).map(({ is_error }) => is_error === true)).toEqual([false, false, true, true]);
    expect(resultsIn(api.requests[4])[2].content).toContain("keep it");
    expect(existsSync(join(cwd, "a"))).toBe(true);

    chat.press("Enter");
    await chat.shows(/\n {2}waiting/);
    chat.press("Escape");
    await chat.shows("Interrupted.");
    await vi.waitFor(() => expect(isProcessAlive(Number(readFileSync(join(cwd, "pid"), "utf8")))).toBe(false));
  });

  test("pages a long change, and asks for it again after the process was killed", async () => {
    const content = Array.from({ length: 60 }, (_, index) => `const line${index + 1} = 0;\n`).join("");
    const { chat, cwd, start } = await liveChat([callsTool("Write", { file_path: "a.js", content }), says("Written.")]);
    chat.say("write it");
    await chat.shows("Rows 1–12 of 60");
    chat.press("NPage");
    await chat.shows(/13 \+ const line13[\s\S]*Rows 13–24 of 60/);
    chat.tmux("set-option", "remain-on-exit", "on");
    process.kill(-Number(chat.tmux("display", "-p", "#{pane_pid}")), "SIGKILL");

    const again = await start("--continue");
    await again.shows(/❯ write it[\s\S]*Allow Write\?/);
    again.press("Enter");
    await again.shows("Written.");
    expect(readFileSync(join(cwd, "a.js"), "utf8")).toBe(content);
  });

  test("says what is missing", async () => {
    await (await chatInTmux(["--live"])).shows(/export ANTHROPIC_API_KEY.*\nexit 1/);
    await (await chatInTmux(["--theme", "pink"])).shows(/The themes are: dark, light[\s\S]*exit 1/);
  });
});
