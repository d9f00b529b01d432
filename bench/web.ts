// npx tsx bench/web.ts    CPU time of the UI stream's routes, on a session of the usual length and of ten times that.
import { createAgent, defineTool } from "halyard";
import { resumeChatResponse, toUIMessageStreamResponse, toUIMessages } from "halyard/ai-sdk";
import type { AgentEvent } from "halyard/core";

const REPEATS = 20;
const DELTAS_PER_REPLY = 100;

async function cpuMs(work: () => Promise<unknown>): Promise<string> {
  await work();
  const before = process.cpuUsage();
  for (let repeat = 0; repeat < REPEATS; repeat++) await work();
  const { user, system } = process.cpuUsage(before);
  return ((user + system) / 1000 / REPEATS).toFixed(1);
}

async function* withDeltas(events: AsyncIterable<AgentEvent>): AsyncGenerator<AgentEvent> {
  for await (const event of events) {
    yield event;
    if (event.type !== "request_started") continue;
    for (let count = 0; count < DELTAS_PER_REPLY; count++) yield { type: "text_delta", text: "word " };
  }
}

console.log("| Turns | Stream, 100 deltas a turn (ms) | Resume (ms) | Messages (ms) |\n|---|---|---|---|");
for (const turns of [50, 500]) {
  const look = defineTool({ name: "look", description: "Looks", inputSchema: { type: "object" }, call: () => "seen" });
  const text = { type: "text", text: "word ".repeat(DELTAS_PER_REPLY) } as const;
  let turn = 0;
  const callModel = () => ({
    content: ++turn < turns ? [text, { type: "tool_use", id: `t${turn}`, name: "look", input: {} } as const] : [text],
  });
  await using agent = createAgent({ tools: [look], maxTurns: turns, deps: { callModel } });
  const session = agent.session({ id: "bench" });
  await session.run("Go");
  const log = () => session.events({ follow: false });
  const figures = [
    await cpuMs(() => toUIMessageStreamResponse(withDeltas(log())).text()),
    await cpuMs(async () => (await resumeChatResponse(session)).text()),
    await cpuMs(() => toUIMessages(log())),
  ];
  console.log(`| ${turn} | ${figures.join(" | ")} |`);
}
