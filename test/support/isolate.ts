// No test may reach a real provider, or the home directory of whoever runs it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|CLAUDE|OPENAI|GEMINI|GOOGLE|AWS|XDG)_|_API_KEY$|^(https?|all)_proxy$/i.test(name)) {
    delete process.env[name];
  }
}
const home = mkdtempSync(join(tmpdir(), "halyard-home-"));
process.env.HOME = home;
afterAll(() => rmSync(home, { recursive: true, force: true }));
