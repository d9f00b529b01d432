import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type AgentOptions, createAgent, defineTool } from "halyard";
import { type Script, type SimulatorOptions, scriptedModel, startMockApi } from "halyard/testing";
import { expect, onTestFinished } from "vitest";

/** Outside test data. `.ci/run` sets it; without it, the tests that need it are left out. */
export const sharedData = process.env.HALYARD_TEST_DATA;

/** A folder with these files, removed when the test ends. */
export function tempFolder(files: Record<string, string | Uint8Array> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "halyard-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** An agent that is closed when the test ends, with every event of its runs. */
export function testAgent(options: AgentOptions) {
  const events = [];
  const recorder = { name: "recorder", handlers: [{ point: "observe", handle: (event) => events.push(event) }] };
  const agent = createAgent({ ...options, extensions: [...(options.extensions ?? []), recorder] });
  onTestFinished(() => agent.close());
  return { agent, events, eventsOf: (type: string) => events.filter((event) => event.type === type) };
}

/** An agent on a scripted model. The test fails if it sends a request that the API would refuse. */
export function scriptedAgent(
  script: Script,
  options: AgentOptions = {},
  { expectRejections = false, ...simulator }: SimulatorOptions & { expectRejections?: boolean } = {},
) {
  const model = scriptedModel(script, { models: options.models, ...simulator });
  if (!expectRejections) onTestFinished(() => expect(model.rejections).toEqual([]));
  return { model, ...testAgent({ ...options, deps: { ...model.deps, ...options.deps } }) };
}

/** The same over real HTTP, through the SDK. */
export async function httpAgent(script: Script, options: AgentOptions = {}) {
  const api = await startMockApi(script, { models: options.models });
  onTestFinished(() => api.close());
  return { api, ...testAgent({ ...options, anthropic: { ...api.anthropic, ...options.anthropic } }) };
}

/** A tool that takes any object. */
export function simpleTool(name: string, call, members = {}) {
  return defineTool({ name, description: `The ${name} tool`, inputSchema: { type: "object" }, call, ...members });
}

/** The results in a request's history, oldest first. */
export function resultsIn(request) {
  return request.messages.flatMap((message) => message.content.filter((block) => block.type === "tool_result"));
}

/** Never settles until `signal` aborts. */
export function untilAborted(signal: AbortSignal) {
  return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
}

/** A zombie counts as gone: in a container, nothing may be there to reap it. */
export function isProcessAlive(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
