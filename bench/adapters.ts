// CPU per turn through each adapter, on a model that answers at once.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { type AgentOptions, type CallModel, createAgent, defineTool } from "halyard";
import { fromAiSdk } from "halyard/ai-sdk";
import { openTelemetry } from "halyard/otel";
import { recordModel, replayModel } from "halyard/testing";

const step = defineTool({
  name: "step",
  description: "Takes a step",
  inputSchema: { type: "object" },
  call: () => "word ".repeat(200),
});

function plainModel(turns: number): CallModel {
  let turn = 0;
  return () => ({ content: ++turn < turns ? [{ type: "tool_use", id: `c${turn}`, name: "step", input: {} }] : "Done" });
}

function providerModel(turns: number): AgentOptions {
  let turn = 0;
  async function* stream(): AsyncIterable<object> {
    if (++turn < turns) yield { type: "tool-call", toolCallId: `c${turn}`, toolName: "step", input: "{}" };
    yield { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
  }
  const send = async (): Promise<{ stream: unknown }> => ({ stream: stream() });
  return {
    model: fromAiSdk({ specificationVersion: "v4", provider: "bench", modelId: "m", doStream: send, doGenerate: send }),
  };
}

async function microsecondsPerTurn(options: AgentOptions): Promise<number> {
  await using agent = createAgent({ tools: [step], compaction: false, ...options });
  const before = process.cpuUsage();
  const { turns } = await agent.run("Go");
  const { user, system } = process.cpuUsage(before);
  return Math.round((user + system) / turns);
}

const folder = mkdtempSync(join(tmpdir(), "halyard-bench-"));
const file = join(folder, "run.json");
const tracer = new BasicTracerProvider().getTracer("bench");

async function row(turns: number): Promise<string> {
  const recorder = recordModel(file, plainModel(turns), { env: {} });
  const figures = [
    await microsecondsPerTurn({ deps: { callModel: plainModel(turns) } }),
    await microsecondsPerTurn(providerModel(turns)),
    await microsecondsPerTurn({ deps: { callModel: plainModel(turns) }, extensions: [openTelemetry({ tracer })] }),
    await microsecondsPerTurn({ deps: recorder.deps }),
  ];
  await recorder.save();
  figures.push(await microsecondsPerTurn({ deps: replayModel(file, { env: {} }).deps }));
  return `| ${[turns, ...figures, Math.round(statSync(file).size / 1024)].join(" | ")} |`;
}

await row(500);
console.log("| Turns | Plain, µs | fromAiSdk, µs | Traced, µs | Recording, µs | Replaying, µs | Recording, KiB |");
console.log("|---|---|---|---|---|---|---|");
for (const turns of [100, 1000]) console.log(await row(turns));
rmSync(folder, { recursive: true });
