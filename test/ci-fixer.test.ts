import { execFile } from "node:child_process";
import { join } from "node:path";
import { callsTool, fault, says, startMockApi } from "halyard/testing";
import { expect, test } from "vitest";
import { tempFolder } from "./support/index.js";

const read = callsTool("Read", { file_path: "src/a.txt" });
const edit = callsTool("Edit", { file_path: "src/a.txt", old_string: "wrong", new_string: "right" });
const claim = says(JSON.stringify({ isFixed: true, cause: "A typo", changedFiles: ["src/a.txt"] }));

test.runIf(process.env.HALYARD_TEST_FULL).each([
  { code: 0, script: [read, edit, claim], output: /"verdict":"passes".*"cause":"A typo"/ },
  { code: 1, script: [claim], output: /"verdict":"not_fixed"/ },
  { code: 2, script: () => read, output: /"verdict":"out_of_budget"/ },
  { code: 3, script: () => fault.unauthorized(), output: /Invalid API key/ },
])("the CI fixer exits with $code", { timeout: 90_000 }, async ({ code, script, output }) => {
  await using api = await startMockApi(script);
  const cwd = tempFolder({ "src/a.txt": "wrong" });
  const { PATH, HOME } = process.env;
  const env = { PATH, HOME, ANTHROPIC_BASE_URL: api.baseURL, ANTHROPIC_API_KEY: "mock-key" };
  const flags = ["--live", "--cwd", cwd, "--check", "grep right src/a.txt", "--max-usd", "0.03"];
  const ended = await new Promise((resolve) => {
    const options = { cwd: join(import.meta.dirname, ".."), env };
    execFile(
      process.execPath,
      ["--import", "tsx", "examples/ci-fixer.ts", ...flags],
      options,
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, output: stdout + stderr }),
    );
  });
  expect(ended).toEqual({ code, output: expect.stringMatching(output) });
});
