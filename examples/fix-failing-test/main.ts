// npm start                     fixes a sample project, with a scripted model behind real HTTP
// npm start -- --live "task"    does the task in the current folder, on Claude
import { spawnSync } from "node:child_process";
import { rm } from "node:fs/promises";
import { createInterface } from "node:readline/promises";
import { parseArgs } from "node:util";
import { AgentError, type AgentOptions, type CanUseTool, createAgent } from "halyard";
import { codingPrompt, codingTools } from "halyard/coding";
import { startMockApi } from "halyard/testing";
import { printable, show } from "./display.js";
import { createSampleProject, script } from "./sample-project.js";

const tools = codingTools({ only: ["Read", "Write", "Edit", "Glob", "Grep", "Bash", "TaskOutput", "TaskStop"] });

async function work(task: string, options: AgentOptions): Promise<void> {
  await using agent = createAgent({ systemPrompt: codingPrompt(), tools, ...options });
  // Commands run in process groups of their own, so Ctrl-C reaches them only through an abort.
  const interrupt = new AbortController();
  process.once("SIGINT", () => interrupt.abort());
  for await (const event of agent.stream(task, { signal: interrupt.signal })) show(event);
}

async function demonstrate(): Promise<void> {
  const cwd = await createSampleProject();
  await using api = await startMockApi(script);
  console.log(`The model is scripted, so no key is used and nothing is billed. The tools and the HTTP are real.`);
  try {
    await work("A test fails. Fix it.", { cwd, anthropic: api.anthropic, permissionMode: "bypassPermissions" });
    const passes = spawnSync(process.execPath, ["--test"], { cwd }).status === 0;
    console.log(`Checked apart from the agent: the sample's tests ${passes ? "pass" : "still fail"}.`);
    process.exitCode = passes ? 0 : 1;
  } finally {
    await rm(cwd, { recursive: true });
  }
}

const askInTerminal: CanUseTool = async (_toolName, input, { summary, signal }) => {
  const change = input.content ?? (input.old_string && `- ${input.old_string}\n+ ${input.new_string}`);
  console.log(printable(`\n${summary}${change ? `\n${change}` : ""}`));
  if (!process.stdin.isTTY) return { behavior: "deny", message: "There is no terminal in which to ask." };
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  terminal.on("SIGINT", () => process.emit("SIGINT"));
  const answer = await terminal.question("Allow? [y/N] ", { signal }).finally(() => terminal.close());
  return { behavior: /^y(es)?$/i.test(answer.trim()) ? "allow" : "deny" };
};

async function live(task: string): Promise<void> {
  if (task === "") return quit('Give a task: npm start -- --live "explain this project"');
  if (!process.env.ANTHROPIC_API_KEY)
    return quit("--live needs a key. Set one with: export ANTHROPIC_API_KEY=<your key>");
  try {
    await work(task, { cwd: process.env.INIT_CWD, canUseTool: askInTerminal });
  } catch (error) {
    if (!(error instanceof AgentError)) throw error;
    quit(printable(`${error.code}: ${error.message}`));
  }
}

function quit(message: string): void {
  console.error(message);
  process.exitCode = 1;
}

const { values, positionals } = parseArgs({ options: { live: { type: "boolean" } }, allowPositionals: true });
await (values.live ? live(positionals.join(" ")) : demonstrate());
