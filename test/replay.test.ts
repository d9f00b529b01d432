import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { anthropicModel } from "halyard/anthropic";
import { codingTools } from "halyard/coding";
import {
  callsTool,
  fakeClock,
  fault,
  recordModel,
  replayModel,
  says,
  scriptedModel,
  startMockApi,
} from "halyard/testing";
import { expect, test } from "vitest";
import { simpleTool, tempFolder, testAgent } from "./support/index.js";

async function record(script, options, { prompt = "Go", ...secrets } = {}) {
  const file = join(tempFolder(), "recordings/run.json");
  const { deps } = scriptedModel(script);
  const recorder = recordModel(file, deps.callModel, { env: {}, ...secrets });
  await testAgent({ ...options, deps: { ...deps, ...recorder.deps } }).agent.run(prompt);
  await recorder.save();
  return file;
}

function replay(file, options = {}, settings = {}) {
  const model = replayModel(file, { env: {}, ...settings });
  return { model, ...testAgent({ ...options, deps: { ...model.deps, ...options.deps } }) };
}

test("a run recorded over HTTP replays on another day, in another folder, with other ids", async () => {
  const setUp = () => {
    const order = crypto.randomUUID();
    const tools = [
      ...codingTools(),
      simpleTool("order", () => `Order ${order} at ${new Date(Math.random() * 1e12).toISOString()}`),
    ];
    const cwd = tempFolder();
    return { order, options: { cwd, systemPrompt: `You work in ${cwd}.`, tools, permissionMode: "acceptEdits" } };
  };
  const [first, second] = [setUp(), setUp()];
  const file = join(tempFolder(), "run.json");
  const write = callsTool("Write", { file_path: join(first.options.cwd, "order.txt"), content: first.order });
  const api = await startMockApi([fault.overloaded({ after: says("Ha") }), callsTool("order"), write, says("Saved")]);
  const recorder = recordModel(file, anthropicModel(api.anthropic), { env: {} });
  const live = await testAgent({ ...first.options, retry: { baseDelayMs: 1 }, deps: recorder.deps }).agent.run("Go");
  await Promise.all([recorder.save(), api.close()]);

  const clock = fakeClock({ skipWaits: true, now: Date.UTC(2040, 5, 6) });
  const { agent, model, eventsOf } = replay(file, { ...second.options, deps: { clock } });
  expect(await agent.run("Go")).toMatchObject({ text: "Saved", usage: live.usage, costUsd: live.costUsd });
  expect(readFileSync(join(second.options.cwd, "order.txt"), "utf8")).toBe(second.order);
  expect(eventsOf("retry_scheduled")).toHaveLength(1);
  expect(readFileSync(file, "utf8")).not.toContain(api.anthropic.apiKey);
  model.assertDrained();
});

test("a subagent replays, though its id is new", async () => {
  const options = { agents: { scout: { description: "Looks", prompt: "You look." } }, tools: codingTools() };
  const delegation = callsTool("Agent", { description: "Look", prompt: "Look", subagent_type: "scout" });
  const file = await record([delegation, says("Found"), says("Done")], { ...options, cwd: tempFolder() });
  const { agent, model } = replay(file, { ...options, cwd: tempFolder() });
  expect((await agent.run("Go")).text).toBe("Done");
  model.assertDrained();
});

test("drift fails the run with a diff, unless it is ignored", async () => {
  const selling = (usd) => ({ tools: [simpleTool("price", () => `Widget\nPrice: ${usd}\nIn stock`)] });
  const file = await record([callsTool("price"), says("Done")], selling(5));
  const { agent, model } = replay(file, selling(6));
  const diff = /Request 2 differs .* first in "user".*\n@@\n \[result\]\n Widget\n-Price: 5\n\+Price: 6\n In stock\n/;
  await expect(agent.run("Go")).rejects.toThrow(diff);
  expect(() => model.assertDrained()).toThrow(diff);
  expect((await replay(file, selling(6), { ignore: [/Price: \d/] }).agent.run("Go")).text).toBe("Done");
});

test("a change deep in a long line is shown, and control characters are not sent to the terminal", async () => {
  const prompt = (word) => ({ systemPrompt: `${"Be good. ".repeat(500)}${word}` });
  const file = await record([says("Done")], prompt("Agree."));
  await expect(replay(file, prompt("\x1b[2JRefuse.")).agent.run("Go")).rejects.toThrow(
    /-….*Agree.*\n\+….*\\x1b\[2JRefuse/,
  );
});

test("credentials are removed from prompts, results and replies, and the run still replays", async () => {
  const keys = [
    `sk-ant-api03-${"a1".repeat(20)}`,
    `ghp_${"b2".repeat(18)}`,
    "from-the-environment",
    'open"sesame',
    "hunter22",
  ];
  const text = `${keys.slice(0, 4).join("\n")}\npostgres://app:${keys[4]}@db/app`;
  const secrets = { env: { BILLING_TOKEN: keys[2] }, secrets: [keys[3]] };
  const options = { tools: [simpleTool("env", () => text)] };
  const file = await record([callsTool("env", { text }), says(text)], options, { prompt: text, ...secrets });
  expect(readFileSync(file, "utf8")).not.toMatch(/a1a1|b2b2|from-the|sesame|hunter/);
  expect((await replay(file, options, secrets).agent.run(text)).text).toContain("app:[secret]@db");
});

test("sessions may come in any order, and one too few or too many is reported", async () => {
  const file = join(tempFolder(), "run.json");
  const recorder = recordModel(file, scriptedModel([says("A"), says("B")]).call, { env: {} });
  for (const prompt of ["a", "b"]) await testAgent({ deps: recorder.deps }).agent.run(prompt);
  await recorder.save();
  const { agent, model } = replay(file);
  expect((await agent.run("b")).text).toBe("B");
  expect(() => model.assertDrained()).toThrow("1 of the 2 recorded requests were never made");
  expect((await agent.run("a")).text).toBe("A");
  await expect(agent.run("a")).rejects.toThrow("comes after the last recorded one");
});

test("history is stored once, and a file that an editor has saved still opens", async () => {
  const options = { tools: [simpleTool("step", () => "ok")] };
  const file = await record([...Array(5).fill(callsTool("step")), says("Done")], options, { prompt: "UNIQUE" });
  const text = readFileSync(file, "utf8");
  expect(text.split("UNIQUE")).toHaveLength(2);
  writeFileSync(file, `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  expect((await replay(file, options).agent.run("UNIQUE")).text).toBe("Done");
  for (const [content, problem] of [
    [text.slice(0, 99), "cannot be read"],
    ["null", "was not made by"],
    ['{"halyardRecording":2}', "later Halyard"],
  ]) {
    writeFileSync(file, content);
    expect(() => replayModel(file, { env: {} })).toThrow(problem);
  }
});
