import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readEntry } from "./entry.js";
import { refusalOf } from "./server-policy.js";

const sharedData = process.env.HALYARD_TEST_DATA;

test.runIf(sharedData)("real entries keep their fields, unless an address is empty or has no type", () => {
  const folder = join(sharedData, "corpus", "mcp");
  const files = readdirSync(folder).map((file) => JSON.parse(readFileSync(join(folder, file), "utf8")));
  const entries = files.flatMap((file) => Object.values(file.mcpServers ?? file));
  expect(entries.length).toBeGreaterThan(30);
  for (const entry of entries) {
    const read = () => readEntry(entry, (text) => text);
    const { command, args, env = {}, type, url, headers = {}, oauth = {} } = entry;
    if (command) expect(read()).toMatchObject({ command, args, env });
    else if (url && type) expect(read()).toMatchObject({ type, url: new URL(url).href, headers, oauth });
    else expect(read).toThrow(/`url`/);
  }
});

test.each([
  ["https://mcp.corp.example/v1", true],
  ["https://other.example/.corp.example/", false],
  ["https://mcp.corp.example.other.example/", false],
])("an allowed address pattern is matched by host: %s", (url, isAllowed) => {
  const allowedMcpServers = [{ serverUrl: "https://*.corp.example/*" }, { serverName: "crm" }];
  const refusal = refusalOf(["crm"], { type: "http", url }, [{ source: "managed", settings: { allowedMcpServers } }]);
  expect(refusal === undefined).toBe(isAllowed);
});
