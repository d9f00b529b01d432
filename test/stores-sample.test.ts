// What a release has stored must open in every later one. Never edit a released sample to pass these.
import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { LOG_VERSION, OUTCOME_UNKNOWN } from "halyard/core";
import { fileStore } from "halyard/file-store";
import { postgresStore } from "halyard/postgres";
import { says } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { durableKinds, durableStores, logFileIn, testPool, testSchema } from "./support/stores.js";

const sample = (name) => fileURLToPath(new URL(`fixtures/stored-v1/${name}`, import.meta.url));
const messagesById = JSON.parse(readFileSync(sample("messages.json"), "utf8"));
const tenant = "acme";

const openSample = {
  async file() {
    const dir = tempFolder();
    cpSync(sample("files"), dir, { recursive: true });
    return fileStore(dir);
  },
  async postgres() {
    const [schema, pool] = [testSchema(), testPool()];
    await pool.query(readFileSync(sample("postgres.sql"), "utf8").replace(/\bsample(?=[.;])/g, schema));
    return postgresStore(pool, { schema });
  },
};

for (const [kind, isSkipped] of durableKinds) {
  describe.skipIf(isSkipped)(`the ${kind} store`, () => {
    async function setUp() {
      const store = await openSample[kind]();
      const refund = vi.fn(() => "Refunded.");
      return { store, refund, ...scriptedAgent([says("Done.")], { store, tools: [simpleTool("refund", refund)] }) };
    }

    test("opens the version 1 sample whole", async () => {
      const { store, agent } = await setUp();
      const { sessions } = await agent.sessions.list({ tenant });
      const statuses = Object.fromEntries(sessions.map(({ id, status }) => [id, status]));
      expect(statuses).toEqual({ "Finished/1": "completed", paused: "paused", crashed: "running" });
      for (const { id } of sessions) {
        expect(JSON.stringify(await agent.session({ tenant, id }).messages())).toBe(JSON.stringify(messagesById[id]));
      }
      expect(await store.getBlob({ tenant, id: "Finished/1" }, "Notes/1")).toBe("é\0");
      expect(await store.getRecord(tenant, "tasks", "Task/1")).toEqual({ key: "Task/1", value: "done", version: 2 });
    });

    test("continues its finished session", async () => {
      const { agent, model } = await setUp();
      expect(await agent.session({ tenant, id: "Finished/1" }).run("One more thing")).toMatchObject({ text: "Done." });
      const history = messagesById["Finished/1"];
      expect(model.requests[0].messages.slice(0, history.length)).toEqual(history);
    });

    test("acts on the approval that waits in its inbox", async () => {
      const { agent, refund } = await setUp();
      expect(await agent.session({ tenant, id: "paused" }).resume()).toMatchObject({ status: "completed" });
      expect(refund.mock.calls.map(([input]) => input)).toEqual([{ usd: 90 }]);
    });

    test("recovers its crashed session without repeating the write", async () => {
      const { agent, model, refund } = await setUp();
      expect(await agent.session({ tenant, id: "crashed" }).resume()).toMatchObject({ status: "completed" });
      expect(JSON.stringify(resultsIn(model.requests[0]))).toContain(OUTCOME_UNKNOWN);
      expect(refund).not.toHaveBeenCalled();
    });

    test("finds its sessions by status, and recovers the crashed one alone", async () => {
      const { agent } = await setUp();
      const idsOf = async (status) => (await agent.sessions.list({ tenant, status })).sessions.map(({ id }) => id);
      expect(await agent.recover()).toMatchObject([{ sessionId: "crashed", result: { status: "completed" } }]);
      expect(await idsOf("paused")).toEqual(["paused"]);
      expect((await idsOf("completed")).sort()).toEqual(["Finished/1", "crashed"]);
      expect(await agent.recover()).toEqual([]);
    });

    test("refuses a log of a later version before any request", async () => {
      const { store } = durableStores[kind]();
      const lease = await store.acquire({ tenant, id: "s" });
      await lease.append([{ type: "invented_later", v: LOG_VERSION + 1, seq: 1, at: 0 }]);
      await lease.release();
      const { agent, model } = scriptedAgent([], { store });
      await expect(agent.session({ tenant, id: "s" }).run("Hi")).rejects.toMatchObject({
        code: "log_too_new",
        message: expect.stringContaining("Upgrade Halyard"),
      });
      expect(model.requests).toEqual([]);
    });
  });
}

test("a log of a later version is not repaired", async () => {
  const { store, place } = durableStores.file();
  const lease = await store.acquire({ tenant, id: "s" });
  await lease.append([{ type: "invented_later", v: LOG_VERSION + 1, seq: 1, at: 0 }]);
  await lease.release();
  const file = logFileIn(place.dir);
  appendFileSync(file, "something new");
  await expect(store.acquire({ tenant, id: "s" })).rejects.toMatchObject({ code: "log_too_new" });
  expect(readFileSync(file, "utf8")).toMatch(/something new$/);
});
