// npm run bench -- web
// CPU time of the UI stream's routes, on a session of the usual length and of ten times that.
import { createAgent, defineTool } from "halyard";
import { resumeChatResponse, toUIMessageStreamResponse, toUIMessages } from "halyard/ai-sdk";
import type { AgentEvent } from "halyard/core";
import { cpuMs } from "./support/measure.js";
import { header, row } from "./support/table.js";

const PLAN = { calls: 4 };
const DELTAS_PER_REPLY = 100;

async function* withDeltas(events: AsyncIterable<AgentEvent>): AsyncGenerator<AgentEvent> {
  for await (const event of events) {
    yield event;
    if (event.type !== "request_started") continue;
    for (let count = 0; count < DELTAS_PER_REPLY; count++) yield { type: "text_delta", text: "word " };
  }
}

header("Turns", "Stream, 100 deltas a turn (ms)", "Resume (ms)", "Messages (ms)");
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
    await cpuMs(() => toUIMessageStreamResponse(withDeltas(log())).text(), PLAN),
    await cpuMs(async () => (await resumeChatResponse(session)).text(), PLAN),
    await cpuMs(() => toUIMessages(log()), PLAN),
  ];
  row(turn, ...figures);
}
