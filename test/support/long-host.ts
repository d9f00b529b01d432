// A host that runs for long, closes its agent with work of every kind still open, and says what is left.
import { getEventListeners } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import { createAgent } from "halyard";
import { codingTools } from "halyard/coding";
import { fileStore } from "halyard/file-store";

const cwd = mkdtempSync(join(tmpdir(), "halyard-"));
const commands = {
  background: { command: "sleep 600 & echo $$ $! > pids; wait", run_in_background: true },
  foreground: { command: "sleep 600" },
};
const agent = createAgent({
  cwd,
  store: fileStore(join(cwd, "sessions")),
  tools: codingTools(),
  permissionMode: "bypassPermissions",
  deps: {
    callModel({ messages }) {
      const { text } = messages.at(-1).content.at(-1);
      return { content: commands[text] ? [{ type: "tool_use", id: text, name: "Bash", input: commands[text] }] : "Ok" };
    },
  },
});
const { signal } = new AbortController();
const session = agent.session({ id: "s" });
const following = (async () => {
  for await (const _ of session.events({ signal }));
})();

await session.run("background", { signal });
let turns = 0;
while (turns < 500) turns += (await session.run("Hi", { signal })).turns;
await session.start("foreground", { signal });
await session.start("queued", { signal });
await setTimeout(100);
await agent.close();
await following;

const pids = readFileSync(join(cwd, "pids"), "utf8").trim().split(" ").map(Number);
rmSync(cwd, { recursive: true });
await setTimeout(50);
await setImmediate();
const resources = process.getActiveResourcesInfo().filter((kind) => /Timeout|Process|FSEvent/.test(kind));
process.stdout.write(JSON.stringify({ turns, pids, listeners: getEventListeners(signal, "abort").length, resources }));
