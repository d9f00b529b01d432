// npx tsx examples/ci-fixer.ts
// An unattended fixer for a failing check, under a dollar cap. Without --live it is scripted, and checks itself.
//   npx tsx examples/ci-fixer.ts --live --check "npm test" --max-usd 2 --edit "src/**"
// It prints one line of JSON. Exit codes: 0 the check passes, 1 not fixed, 2 out of budget, 3 it could not run.
// The check runs code that the model has edited, so use a throwaway runner and review the diff.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { parseArgs } from "node:util";
import { type AgentOptions, createAgent } from "halyard";
import { childEnv, codingPrompt, codingTools } from "halyard/coding";
import { callsTool, type Script, says, scriptedModel } from "halyard/testing";
import { z } from "zod";
import { printable } from "./fix-failing-test/display.js";
import { createSampleProject } from "./fix-failing-test/sample-project.js";

const EXIT_CODES = { passes: 0, not_fixed: 1, out_of_budget: 2, error: 3 } as const;
const TIME_LIMIT_MS = 30 * 60_000;

const Report = z.object({
  isFixed: z.boolean(),
  cause: z.string().describe("Why the check failed, in a sentence"),
  changedFiles: z.array(z.string()),
});

interface Job {
  readonly cwd: string;
  /** The one command that the agent may run. */
  readonly check: string;
  /** Patterns of the files that it may change. */
  readonly edit: readonly string[];
  readonly maxUsd: number;
}

interface Outcome {
  readonly verdict: keyof typeof EXIT_CODES;
  readonly costUsd: number;
  readonly report?: z.infer<typeof Report> | undefined;
}

async function fix(job: Job, options: AgentOptions = {}): Promise<Outcome> {
  const { cwd, check, edit, maxUsd } = job;
  await using agent = createAgent({
    cwd,
    systemPrompt: codingPrompt(),
    tools: codingTools({ only: ["Read", "Glob", "Grep", "Edit", "Bash"] }),
    // Nobody is there to ask, so what no rule allows is denied.
    permissionMode: "dontAsk",
    permissions: {
      allow: [`Bash(${check})`, ...edit.map((pattern) => `Edit(${pattern})`)],
      // Changing a test is the easy way to make it pass.
      deny: ["Edit(*.test.*)", "Edit(*.spec.*)", "Edit(__tests__/**)"],
    },
    maxBudgetUsd: maxUsd,
    ...options,
  });
  agent.on("tool_started", ({ summary }) => console.error(`- ${printable(summary.replace(/\s+/g, " "))}`));
  if (await passes(job)) return { verdict: "passes", costUsd: 0 };

  const task = `\`${check}\` fails. Run exactly that, find the cause and fix it. Change only ${edit.join(", ")}, and no test.`;
  const result = await agent.run(task, { outputSchema: Report, signal: AbortSignal.timeout(TIME_LIMIT_MS) });
  // The check decides, and not the model's report.
  const failure = result.reason === "max_budget_usd" ? "out_of_budget" : "not_fixed";
  return { verdict: (await passes(job)) ? "passes" : failure, costUsd: result.costUsd, report: result.output };
}

async function passes({ check, cwd }: Job): Promise<boolean> {
  const env = childEnv({});
  const [status] = await once(
    spawn("bash", ["-c", check], { cwd, env, stdio: "ignore", timeout: TIME_LIMIT_MS }),
    "exit",
  );
  return status === 0;
}

async function live(job: Job): Promise<void> {
  if (!process.env.ANTHROPIC_API_KEY) throw new Error("--live needs a key: export ANTHROPIC_API_KEY=<your key>");
  const outcome = await fix(job);
  console.log(JSON.stringify(outcome));
  process.exitCode = EXIT_CODES[outcome.verdict];
}

async function demonstrate(): Promise<void> {
  const check = "node --test";
  const runs = callsTool("Bash", { command: check });
  const change = (file_path: string, old_string: string, new_string: string) => [
    callsTool("Read", { file_path }),
    callsTool("Edit", { file_path, old_string, new_string }),
  ];
  const claims = says(
    JSON.stringify({ isFixed: true, cause: "Quantities were ignored.", changedFiles: ["src/cart.mjs"] }),
  );
  const fixes = [runs, ...change("src/cart.mjs", "item.cents", "item.cents * item.quantity"), runs, claims];
  const cheats = [
    ...change("src/cart.test.mjs", "]), 1000", "]), 250"),
    callsTool("Bash", { command: "rm src/cart.test.mjs" }),
    claims,
  ];

  const scenes: [string, Script, number, Outcome["verdict"]][] = [
    ["A model that fixes the code", fixes, 1, "passes"],
    ["One that goes for the test, and claims success", cheats, 1, "not_fixed"],
    [
      "One that never finishes, under a cap of 2 cents",
      () => callsTool("Read", { file_path: "src/cart.mjs" }),
      0.02,
      "out_of_budget",
    ],
  ];
  for (const [title, script, maxUsd, expected] of scenes) {
    console.log(title);
    const cwd = await createSampleProject();
    const outcome = await fix({ cwd, check, edit: ["src/**"], maxUsd }, { deps: scriptedModel(script).deps }).finally(
      () => rm(cwd, { recursive: true }),
    );
    console.log(`${JSON.stringify(outcome)}\nIts exit code would be ${EXIT_CODES[outcome.verdict]}.\n`);
    assert.equal(outcome.verdict, expected);
    assert(outcome.costUsd > 0 && outcome.costUsd <= maxUsd);
  }
}

try {
  const { values } = parseArgs({
    options: {
      live: { type: "boolean" },
      cwd: { type: "string", default: "." },
      check: { type: "string", default: "npm test" },
      edit: { type: "string", multiple: true, default: ["src/**"] },
      "max-usd": { type: "string", default: "1" },
    },
  });
  await (values.live ? live({ ...values, maxUsd: Number(values["max-usd"]) }) : demonstrate());
} catch (error) {
  console.error(printable(error instanceof Error ? error.message : String(error)));
  process.exitCode = EXIT_CODES.error;
}
