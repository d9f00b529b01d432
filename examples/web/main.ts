// npm run web              a chat with a scripted model, which fixes a sample project
// npm run web -- --live    a chat with Claude about the current folder
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createAgent } from "halyard";
import { codingPrompt, codingTools } from "halyard/coding";
import { fileStore } from "halyard/file-store";
import { createSampleProject } from "../fix-failing-test/sample-project.js";
import { pageRoutes } from "./page.js";
import { chatRoutes } from "./routes.js";
import { scriptedCallModel } from "./script.js";
import { serve } from "./serve.js";

const { live, port, data } = parseArgs({
  options: {
    live: { type: "boolean", default: false },
    port: { type: "string", default: "3000" },
    data: { type: "string", default: join(import.meta.dirname, ".data") },
  },
}).values;

if (live && !process.env.ANTHROPIC_API_KEY) {
  console.error("--live needs a key. Set one with: export ANTHROPIC_API_KEY=<your key>");
  process.exit(1);
}

// With no `canUseTool`, a call that asks pauses its run until the page answers.
const agent = createAgent({
  systemPrompt: codingPrompt(),
  tools: codingTools({ only: ["Read", "Write", "Edit", "Glob", "Grep", "Bash", "TaskOutput", "TaskStop"] }),
  store: fileStore(join(data, live ? "live" : "scripted")),
  deps: live ? {} : { callModel: scriptedCallModel() },
});

const newFolder = live ? async () => process.env.INIT_CWD ?? process.cwd() : createSampleProject;
const url = await serve(Number(port), { ...(await pageRoutes()), ...chatRoutes(agent, newFolder) });
console.log(`Open ${url}${live ? "" : "\nThe model is scripted, so no key is used and nothing is billed."}`);

// Ctrl-C does not close the agent, which would abort its runs. The next start finishes them here.
for (const recovered of await agent.recover()) if ("error" in recovered) console.error(recovered.error);
