import { describe, expect, test } from "vitest";
import { emptyEditor, lineOf, reduceEditor } from "./state/editor.js";
import { newState, reduce } from "./state/index.js";
import { stalledMs } from "./state/status.js";

const play = (events, state = newState("a-model", "dark")) =>
  events.reduce((before, event) => reduce(before, { type: "event", event, now: event.at ?? 0 }), state);
const shown = (state) => state.transcript.settled.map((item) => item.text ?? item.summary);

const content = (text) => [{ type: "text", text }];
const request = { type: "request_started", model: "a-model" };
const delta = (text, at?) => ({ type: "text_delta", text, at });
const prompt = (text, more = {}) => ({ type: "message", origin: "user", message: { content: content(text) }, ...more });
const reply = (text, more = {}) => ({ ...prompt(text), origin: "model", costUsd: 0, ...more });
const started = (id, more = {}) => ({
  type: "tool_started",
  toolUseId: id,
  toolName: "Read",
  summary: `Read ${id}`,
  ...more,
});
const finished = (id, more = {}) => ({ type: "tool_finished", toolUseId: id, toolName: "Read", content: "", ...more });
const child = (path, event) => ({ type: "child_event", path, event });

describe("the transcript", () => {
  test("takes back a discarded attempt's text and early reads, and keeps its cost", () => {
    const streaming = play([request, delta("Wro"), delta("ng"), started("a"), finished("a")]);
    expect(streaming.transcript).toMatchObject({ draft: "Wrong", calls: [{ id: "a" }], settled: [] });

    const state = play(
      [{ type: "attempt_discarded", costUsd: 0.5 }, request, delta("Right"), reply("Right")],
      streaming,
    );
    expect(shown(state)).toEqual(["Right"]);
    expect(state.transcript).toMatchObject({ draft: undefined, calls: [] });
    expect(state.status.costUsd).toBe(0.5);
  });

  test("puts an early read after its reply, and a replay shows the same", () => {
    const events = [prompt("Go"), request, delta("Looking"), started("a"), finished("a"), reply("Looking")];
    expect(shown(play(events))).toEqual(["Go", "Looking", "Read a"]);
    expect(play(events.filter(({ type }) => type !== "text_delta")).transcript).toEqual(play(events).transcript);
  });

  test("shows a call that was denied before it started", () => {
    expect(play([finished("a", { isError: true })]).transcript.settled).toMatchObject([{ result: { isError: true } }]);
  });

  test("holds a steer until it is delivered, and hides the harness's words", () => {
    const queued = play([
      { type: "input_queued", origin: "user", inputId: "s", content: content("Faster") },
      { type: "input_queued", origin: "harness", inputId: "h", content: content("A task ended") },
    ]);
    expect(queued.transcript.steers).toEqual([{ id: "s", text: "Faster" }]);
    const state = play([prompt("Faster", { inputId: "s" }), prompt("A task ended", { origin: "harness" })], queued);
    expect([shown(state), state.transcript.steers]).toEqual([["Faster"], []]);
  });

  test("keeps only the end of a command's progress", () => {
    const progress = (output) => ({ type: "tool_progress", toolUseId: "a", progress: { output } });
    const [call] = play([started("a"), progress("x".repeat(9000)), progress("end")]).transcript.calls;
    expect(call.progress).toMatch(/^x{1997}end$/);
  });

  test("tells of a failure once, though it is both logged and thrown", () => {
    const ended = play([{ type: "run_ended", status: "failed", message: "No key" }]);
    expect(shown(reduce(ended, { type: "notice", tone: "error", text: "No key" }))).toEqual(["No key"]);
  });
});

describe("the status", () => {
  test("counts each dollar once", () => {
    const { status } = play([
      reply("", { costUsd: 1, contextTokens: 900 }),
      child(["c"], reply("", { costUsd: 2, contextTokens: 5 })),
      { type: "usage_recorded", costUsd: 2 },
      { type: "run_ended", status: "completed", costUsd: 3 },
    ]);
    expect(status).toMatchObject({ costUsd: 3, contextTokens: 900, phase: "idle" });
  });

  test("shows the tightest rate limit", () => {
    const limits = { requests: { limit: 10, remaining: 9 }, outputTokens: { limit: 100, remaining: 20 } };
    expect(play([{ type: "rate_limit", limits }]).status.headroom).toBe(0.2);
  });

  test("counts the model's silence as a stall, and not a slow tool", () => {
    const waiting = play([{ ...request, at: 1000 }, delta("a", 2000)]);
    expect(stalledMs(waiting.status, 9000)).toBe(7000);
    expect(stalledMs(play([reply("a"), started("b")], waiting).status, 9000)).toBe(0);
  });

  test("follows to-dos and the mode", () => {
    const todos = [{ content: "Test", status: "pending" }];
    const state = play([
      finished("a", { toolName: "TodoWrite", data: { todos } }),
      finished("b", { data: { todos: "another tool's" }, state: { permissionMode: "plan" } }),
    ]);
    expect(state.status).toMatchObject({ todos, mode: "plan" });
  });
});

test("the tree of agents nests, and names each child after the call that started it", () => {
  const order = (text, summary) => started(text, { toolName: "Agent", input: { prompt: text }, summary });
  const state = play([
    order("one", "First"),
    order("two", "Second"),
    child(["b"], prompt("two")),
    child(["a"], prompt("one")),
    child(["a"], order("three", "Third")),
    child(["a", "c"], prompt("three")),
    child(["a", "c"], started("file")),
    child(["b"], reply("Done", { costUsd: 2 })),
    child(["b"], { type: "run_ended", status: "completed", costUsd: 2 }),
  ]);
  expect(state.agents.children).toMatchObject([
    { label: "Second", status: "completed", costUsd: 2 },
    { label: "First", status: "running", children: [{ label: "Third", calls: 1, activity: "Read file" }] },
  ]);
  expect(play([{ type: "run_ended", status: "completed" }], state).agents.children).toEqual([]);
});

describe("the editor", () => {
  const type = (...keys) =>
    lineOf(
      keys
        .map((key) => (Array.isArray(key) ? { name: "text", text: key[0] } : { name: key }))
        .reduce(reduceEditor, emptyEditor),
    );

  test("moves and deletes by whole characters", () => {
    expect(type(["a👨‍👩‍👧b"], "left", "backspace", ["-"], "home", "left", "backspace", "right", ["+"])).toBe("a+-b");
  });

  test("recalls earlier lines, but never over what was typed", () => {
    expect(type(["one"], "enter", ["two"], "enter", "up", "up", "up", "down")).toBe("two");
    expect(type(["one"], "enter", ["draft"], "up")).toBe("draft");
  });
});
