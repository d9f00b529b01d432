// npm run bench -- sessions
// CPU time of session operations on the default store, after a short history and after ten times as much.
import { type Agent, createAgent, defineTool } from "halyard";
import { cpuMs } from "./support/measure.js";
import { header, row } from "./support/table.js";

const HISTORIES = [200, 2000];

const risky = defineTool({
  name: "risky",
  description: "Asks",
  inputSchema: { type: "object" },
  isDestructive: true,
  call: () => "Ok",
});

function boot(): Agent {
  return createAgent({
    tools: [risky],
    deps: {
      callModel({ messages }) {
        const last = messages.at(-1)?.content.at(-1);
        const isRisky = last?.type === "text" && last.text === "risky";
        return {
          content: isRisky ? [{ type: "tool_use", id: `call${messages.length}`, name: "risky", input: {} }] : "Ok",
        };
      },
    },
  });
}

/** Each takes a new Session object, as a web server would. */
const OPERATIONS: Record<string, (agent: Agent) => Promise<unknown>> = {
  run: (agent) => agent.session({ id: "s" }).run("Hi"),
  "start, and follow to the end": async (agent) => {
    for await (const _ of (await agent.session({ id: "s" }).start("Hi")).events());
  },
  "five prompts at once": (agent) => Promise.all(Array.from({ length: 5 }, () => agent.session({ id: "s" }).run("Hi"))),
  "repeat a request": (agent) => agent.session({ id: "s" }).run("Hi", { requestId: "again" }),
  "pause, respond and resume": async (agent) => {
    const { approvals } = await agent.session({ id: "s" }).run("risky");
    for (const { id } of approvals) await agent.session({ id: "s" }).respond(id, { behavior: "allow" });
    await agent.session({ id: "s" }).resume();
  },
  fork: (agent) => agent.session({ id: "s" }).fork(),
  "audit as HTML": (agent) => agent.session({ id: "s" }).exportAudit({ format: "html" }),
};

async function medianCpuMs(operation: (agent: Agent) => Promise<unknown>, runs: number): Promise<number> {
  await using agent = boot();
  for (let run = 0; run < runs; run++) await agent.session({ id: "s" }).run("Hi");
  return await cpuMs(() => operation(agent), { rounds: 15 });
}

header("CPU ms", ...HISTORIES.map((runs) => `after ${runs} runs`));
for (const [name, operation] of Object.entries(OPERATIONS)) {
  const cells: number[] = [];
  await medianCpuMs(operation, 500);
  for (const runs of HISTORIES) cells.push(await medianCpuMs(operation, runs));
  row(name, ...cells);
}
