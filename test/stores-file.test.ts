import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { fileStore } from "halyard/file-store";
import { expect, test } from "vitest";
import { tempFolder } from "./support/index.js";
import { logFileIn } from "./support/stores.js";

const session = { tenant: "", id: "s" };
const entry = (seq, data = "é😀") => ({ type: "noted", name: "n", data, v: 1, seq, at: seq });
const entries = (count) => Array.from({ length: count }, (_, index) => entry(index + 1));
const everythingIn = (dir) => readdirSync(dir, { recursive: true }).map((path) => join(dir, path));

async function append(store, ...added) {
  const lease = await store.acquire(session);
  await lease.append(added);
  await lease.release();
  return lease.warnings;
}

async function storeWith(count) {
  const dir = tempFolder();
  const store = fileStore(dir);
  await append(store, ...entries(count));
  const file = logFileIn(dir);
  return { dir, store, file, rewrite: (change) => writeFileSync(file, change(readFileSync(file, "utf8"))) };
}

test("SESS-1: a log that is cut off at any byte keeps its whole records, and takes the next", async () => {
  const { store, file } = await storeWith(2);
  const bytes = readFileSync(file);
  const lineBytes = bytes.length / 2;
  for (let length = 0; length <= bytes.length; length++) {
    writeFileSync(file, bytes.subarray(0, length));
    // A record that lacks only its line feed is whole.
    const whole = Math.floor((length + 1) / lineBytes);
    expect(await store.read(session)).toEqual(entries(whole));
    expect(await append(store, entry(whole + 1))).toHaveLength(length > whole * lineBytes ? 1 : 0);
    expect(await store.read(session)).toEqual(entries(whole + 1));
  }
});

test("what is cut off is kept beside the log", async () => {
  const { store, file } = await storeWith(2);
  appendFileSync(file, '{"half\0\0');
  const [{ message }] = await append(store, entry(3));
  expect(readFileSync(/moved to (\S+)\. /.exec(message)[1], "utf8")).toBe('{"half\0\0');
});

test.each([
  ["a broken line", (text) => text.replace('"seq":400,', '"seq":400'), 400],
  ["a lost line", (text) => text.replace(/.*"seq":400,.*\n/, ""), 400],
  ["a repeated line", (text) => text.replace(/.*"seq":400,.*\n/, "$&$&"), 401],
  ["a broken last line that was written whole", (text) => text.replace('"seq":500,', '"seq":500'), 500],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le"), 1],
  ["Latin-1", (text) => Buffer.from(text, "latin1"), 1],
  ["carriage returns alone", (text) => text.replaceAll("\n", "\r"), 1],
])("%s is an error that names the place, and the session can still be listed and deleted", async (_, damage, line) => {
  const { store, file, rewrite } = await storeWith(500);
  rewrite(damage);
  const damaged = readFileSync(file);
  await expect(store.read(session)).rejects.toMatchObject({
    code: "log_corrupt",
    message: expect.stringContaining(`${file} is damaged at line ${line} `),
  });
  await store.acquire(session).then(
    (lease) => lease.release(),
    ({ code }) => expect(code).toBe("log_corrupt"),
  );
  expect(readFileSync(file).equals(damaged)).toBe(true);
  expect((await store.list({ tenant: "" })).sessions).toMatchObject([session]);
  await store.delete(session);
  expect(await store.read(session)).toEqual([]);
});

test.each([
  ["a byte order mark", (text) => `\ufeff${text}`],
  ["Windows line ends", (text) => text.replaceAll("\n", "\r\n")],
  ["blank lines", (text) => `\n${text.replaceAll("\n", "\n\n")}  `],
  ["no last line feed", (text) => text.trimEnd()],
])("a log saved with %s reads the same", async (_, save) => {
  const { store, rewrite } = await storeWith(500);
  rewrite(save);
  expect(await append(store, entry(501))).toEqual([]);
  expect(await store.read(session)).toEqual(entries(501));
  expect(await store.read(session, { after: 250 })).toEqual(entries(501).slice(250));
});

test("everything is the owner's alone and inside the folder, and a deleted session leaves no text", async () => {
  const parent = tempFolder();
  const store = fileStore(pathToFileURL(join(parent, "store")));
  const key = { tenant: "../..", id: "../../../../secret" };
  const lease = await store.acquire(key);
  await lease.append([entry(1, "secret")]);
  await store.post(key, { id: "../x", entry: entry(1, "secret") });
  await store.putBlob(key, "../x", "secret");
  await store.putRecord("..", "..", { key: "..", value: 1, version: 1 });
  expect(readdirSync(parent)).toEqual(["store"]);
  expect(everythingIn(parent).filter((path) => statSync(path).mode & 0o077)).toEqual([]);

  await store.delete(key);
  await lease.release();
  const textOf = (path) => path + (statSync(path).isFile() ? readFileSync(path, "utf8") : "");
  expect(everythingIn(parent).map(textOf).join()).not.toContain("secret");
});

test("reading creates nothing, and leases on unknown ids leave nothing", async () => {
  const dir = tempFolder();
  const store = fileStore(dir);
  await Promise.all([store.read(session), store.inbox(session, 0), store.list({ tenant: "" }), store.abandoned()]);
  expect(readdirSync(dir)).toEqual([]);
  await (await store.acquire(session)).release();
  expect(readdirSync(dir, { recursive: true })).toEqual([
    ".gitignore",
    "halyard-store.json",
    "locks",
    "locks/.indexed",
  ]);
});

test("the status of a long run is read from its last turn, and a child's inherited requests start no run", async () => {
  const dir = tempFolder();
  const store = fileStore(dir);
  const numbered = (...drafts) => drafts.map((draft, index) => ({ ...draft, v: 1, seq: index + 1, at: index }));
  const configured = (parentId) => ({ type: "session_configured", setup: { cwd: "/", parentId } });
  const turns = entries(2000).flatMap((noted) => [{ type: "request_started", attempt: noted.seq }, noted]);
  await append(store, ...numbered(configured(), { type: "run_started", runId: "r" }, ...turns));
  // Whoever read as far back as this would take the session for damaged.
  const file = logFileIn(dir);
  writeFileSync(file, readFileSync(file, "utf8").replace('"seq":2000,', '"seq":2000'));

  const lease = await store.acquire({ tenant: "", id: "child" });
  await lease.append(numbered(configured(session.id), ...turns.slice(0, 2)));
  await lease.release();
  expect(await store.abandoned()).toMatchObject([{ ...session, status: "running", updatedAt: 4001 }]);
  expect((await store.list({ tenant: "", parentId: session.id })).sessions).toMatchObject([{ status: "idle" }]);
});

test("a folder from a later release is refused", async () => {
  const store = fileStore(tempFolder({ "halyard-store.json": '{"version":2}' }));
  for (const use of [store.read(session), store.acquire(session), store.list({ tenant: "" }), store.abandoned()]) {
    await expect(use).rejects.toMatchObject({ code: "log_too_new", message: expect.stringContaining("Upgrade") });
  }
});

test("bad options are named", () => {
  expect(() => fileStore("")).toThrow("needs the path of a folder");
  expect(() => fileStore("store", { leaseMs: 0 })).toThrow("`leaseMs` must be");
});
