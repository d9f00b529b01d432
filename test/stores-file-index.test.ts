import { cpSync, readdirSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { fileStore } from "halyard/file-store";
import { expect, test, vi } from "vitest";
import { tempFolder } from "./support/index.js";

// The real functions, with a look at the disk before each change of names and a count of what is opened.
const spy = vi.hoisted(() => {
  const spy = {
    beforeChange: undefined,
    watching(real, names) {
      const watched = (name) =>
        vi.fn((...args) => {
          const look = spy.beforeChange;
          spy.beforeChange = undefined;
          look?.();
          spy.beforeChange = look;
          return real[name](...args);
        });
      return { ...real, ...Object.fromEntries(names.map((name) => [name, watched(name)])) };
    },
  };
  return spy;
});
vi.mock("node:fs", async (real) => spy.watching(await real(), ["renameSync", "rmdirSync", "readdirSync"]));
vi.mock("node:fs/promises", async (real) => spy.watching(await real(), ["open", "mkdir", "rename", "rm"]));

const STATUSES = ["idle", "running", "completed", "paused", "aborted", "limit_reached", "failed"];
const tenant = "acme";

async function bringTo(store, id, status) {
  const lease = await store.acquire({ tenant, id });
  const draft = { idle: { type: "noted" }, running: { type: "run_started" } }[status] ?? { type: "run_ended", status };
  await lease.append([{ ...draft, v: 1, seq: (await store.read({ tenant, id })).length + 1, at: 0 }]);
  await lease.release();
}

async function expectIndexToAgreeWithLogs(store) {
  const { sessions } = await store.list({ tenant });
  for (const status of STATUSES) {
    expect((await store.list({ tenant, status })).sessions).toEqual(sessions.filter((info) => info.status === status));
  }
}

async function logsOpenedBy(work) {
  open.mockClear();
  await work();
  return open.mock.calls.length;
}

test("a search by status opens only the logs that have it, also once a lost index is rebuilt", async () => {
  const dir = tempFolder();
  const store = fileStore(dir);
  for (const status of STATUSES) {
    for (const earlier of STATUSES.slice(0, status === "idle" ? 1 : 3)) {
      await bringTo(store, `${earlier} then ${status}`, earlier);
      await bringTo(store, `${earlier} then ${status}`, status);
    }
  }
  for (const lost of [[], ["locks"], ["locks", `tenants/${readdirSync(join(dir, "tenants"))[0]}/status`]]) {
    for (const path of lost) rmSync(join(dir, path), { recursive: true });
    await expectIndexToAgreeWithLogs(store);
    expect(await logsOpenedBy(async () => expect(await store.abandoned()).toHaveLength(3))).toBe(3);
    for (const status of STATUSES.slice(1)) expect(await logsOpenedBy(() => store.list({ tenant, status }))).toBe(3);
  }
});

test("a crash at any step leaves every session found under its status, then and after the next writer", async () => {
  const dir = tempFolder();
  const store = fileStore(dir, { leaseMs: 100 });
  await bringTo(store, "other", "paused");
  const crashes = [];
  spy.beforeChange = () => {
    crashes.push(tempFolder());
    cpSync(dir, crashes.at(-1), { recursive: true });
  };
  for (const status of ["running", "paused", "failed", "completed"]) await bringTo(store, "s", status);
  await store.delete({ tenant, id: "other" });
  spy.beforeChange = undefined;

  expect(crashes.length).toBeGreaterThan(30);
  for (const crashed of crashes.map((copy) => fileStore(copy))) {
    await expectIndexToAgreeWithLogs(crashed);
    await (await vi.waitUntil(() => crashed.acquire({ tenant, id: "s" }))).release();
    await expectIndexToAgreeWithLogs(crashed);
  }
}, 60_000);

test("paging reads the folder of sessions once, and a cursor works in another process too", async () => {
  const dir = tempFolder();
  const store = fileStore(dir);
  for (const id of "abcde") await bringTo(store, id, "completed");
  const query = { tenant, status: "completed", limit: 2 };
  const { cursor } = await store.list(query);
  readdirSync.mockClear();
  const second = await store.list({ ...query, cursor });
  expect(await store.list({ ...query, cursor: second.cursor })).toMatchObject({
    sessions: [{ id: "e" }],
    cursor: undefined,
  });
  expect(readdirSync).not.toHaveBeenCalled();
  expect(second.sessions).toMatchObject([{ id: "c" }, { id: "d" }]);
  for (const other of [store, fileStore(dir)]) expect(await other.list({ ...query, cursor })).toEqual(second);
});
