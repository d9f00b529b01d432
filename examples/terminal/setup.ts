import { rmSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { codingPrompt, codingTools } from "halyard/coding";
import { fileStore } from "halyard/file-store";
import { createSampleProject } from "../fix-failing-test/sample-project.js";
import type { Setup } from "./chat.js";
import { demoModel, SUGGESTIONS } from "./demo-model.js";

const CODING_AGENT = { systemPrompt: codingPrompt(), tools: codingTools(), agents: {} };

const SAMPLE_COMMAND = `---
description: Explain a file (the sample project's own command)
---
Explain $ARGUMENTS in two sentences.
`;

interface Flags {
  readonly store?: string | undefined;
  readonly model?: string | undefined;
  readonly trust?: boolean | undefined;
}

/** Claude, in the folder from which the command was run. */
export function liveSetup(cwd: string, { store, model, trust = false }: Flags): Setup {
  if (!process.env.ANTHROPIC_API_KEY) {
    throw new Error("--live needs a key. Set one with: export ANTHROPIC_API_KEY=<your key>");
  }
  return {
    cwd,
    tenant: cwd,
    greeting: `Working in ${cwd}. /help lists the commands.`,
    options: {
      ...CODING_AGENT,
      model,
      store: fileStore(store ?? join(homedir(), ".halyard", "chat")),
      settingSources: ["user", "project", "local"],
      trustProject: trust,
    },
  };
}

/** The scripted model, in a sample project that is removed afterwards. */
export async function demoSetup({ store, model }: Flags): Promise<Setup> {
  const cwd = await createSampleProject();
  process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));
  await mkdir(join(cwd, ".claude/commands"), { recursive: true });
  await writeFile(join(cwd, ".claude/commands/explain.md"), SAMPLE_COMMAND);
  return {
    cwd,
    tenant: "sample",
    greeting: `The model is scripted: no key is used and nothing is billed. The tools are real.\n${SUGGESTIONS}`,
    options: {
      ...CODING_AGENT,
      model,
      store: fileStore(store ?? join(cwd, ".sessions")),
      settingSources: ["project"],
      settingRoots: { ceiling: cwd },
      trustProject: true,
      deps: { callModel: demoModel() },
    },
  };
}
