import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { OUTCOME_UNKNOWN } from "halyard/core";
import { describe, expect, test, vi } from "vitest";
import { useStoreWorkers } from "./support/store-workers.js";
import { durableKinds, durableStores, logFileIn } from "./support/stores.js";

const size = process.env.HALYARD_TEST_FULL
  ? { kills: 100, races: 100, tasks: 1_000, freezes: 60 }
  : { kills: 5, races: 3, tasks: 40, freezes: 3 };
const HEAVY = { timeout: 240_000 };
const session = { tenant: "", id: "s" };
const serviceOn = useStoreWorkers();
const range = (count) => Array.from({ length: count }, (_, index) => index);
const until = (isTrue) => vi.waitUntil(isTrue, { timeout: 20_000, interval: 10 });
const ofType = (log, type) => log.filter((entry) => entry.type === type);
const isUnknown = (finished) => JSON.stringify(finished.content).includes(OUTCOME_UNKNOWN);

function expectAllIn(log, entries) {
  expect(entries.filter((entry) => JSON.stringify(log[entry.seq - 1]) !== JSON.stringify(entry))).toEqual([]);
}

for (const [kind, isSkipped] of durableKinds) {
  describe.skipIf(isSkipped)(`processes on the ${kind} store`, () => {
    function setUp(options = {}) {
      const { store, place } = durableStores[kind](options);
      return { store, ...serviceOn(place) };
    }

    test("SESS-2: a second process sends nothing while the first lives, and goes on at once when it dies", async () => {
      const { store, startMany, recorded } = setUp({ leaseMs: 600_000 });
      const [first, second] = await startMany(2);
      const firstRun = first.call("run", "s", { hangsInTool: true }).catch(({ code }) => code);
      await until(() => recorded("effects").length > 0);
      const secondRun = second.call("resume", "s");
      await sleep(300);
      expect(recorded("requests")).toHaveLength(1);
      expect(await store.abandoned()).toEqual([]);

      await first.kill();
      expect(await firstRun).toBe("SIGKILL");
      expect(await secondRun).toMatchObject({ status: "completed", text: "Done." });
      expect(recorded("effects")).toHaveLength(1);
      expect(ofType(await store.read(session), "tool_finished").map(isUnknown)).toEqual([true]);
    });

    test("a lease outlasts its term while its process lives, and not a moment after", async () => {
      const { store, start, recorded } = setUp({ leaseMs: 1_000 });
      const worker = await start();
      worker.call("run", "s", { hangsInTool: true }).catch(() => {});
      await until(() => recorded("effects").length > 0);
      await sleep(1_300);
      expect(await store.acquire(session)).toBeUndefined();
      await worker.kill();
      expect(await store.abandoned()).toMatchObject([session]);
    });

    test("a writer that was frozen past its lease can neither append nor act when it wakes", async () => {
      const { store, startMany, recorded } = setUp({ leaseMs: 500 });
      const [frozen, successor] = await startMany(2);
      const frozenRun = frozen.call("runAndFreeze", "s").catch(({ code }) => code);
      await until(async () => recorded("frozen").length > 0 && (await store.abandoned()).length > 0);
      expect(await successor.call("resume", "s")).toMatchObject({ status: "completed" });
      const log = await store.read(session);

      frozen.child.kill("SIGCONT");
      expect(await frozenRun).toBe("lease_lost");
      expect(await store.read(session)).toEqual(log);
      expect(recorded("effects")).toHaveLength(1);
    });

    test("writers that are frozen at random moments lose no acknowledged entry", HEAVY, async () => {
      const { store, startMany, recorded } = setUp({ leaseMs: 100 });
      const workers = await startMany(3);
      const work = Promise.all(workers.map((worker) => worker.call("contend", session).catch((error) => error)));
      await until(() => recorded("acknowledged").length > 0);
      for (const freeze of range(size.freezes)) {
        const { child } = workers[freeze % workers.length];
        child.kill("SIGSTOP");
        await sleep(100 + Math.random() * 30);
        child.kill("SIGCONT");
        await sleep(Math.random() * 30);
      }
      await Promise.all(workers.map(({ kill }) => kill()));
      expect((await work).map(({ code, message }) => (code === "SIGKILL" ? code : message))).toEqual(
        Array(3).fill("SIGKILL"),
      );
      expectAllIn(await store.read(session), recorded("acknowledged"));
    });

    test("a watch hears of another process, and neither it nor a lease keeps its own alive", async () => {
      const { store, start, recorded } = setUp();
      const worker = await start();
      expect(await worker.call("hold", session)).toBe(true);
      await sleep(300);
      const earlier = recorded("wakeups").length;
      await store.post(session, { id: "a", entry: { type: "continued", reason: "test" } });
      await until(() => recorded("wakeups").length > earlier);
      worker.child.disconnect();
      expect(await worker.exited).toEqual([0, null]);
    });

    test("SIGKILL at random moments loses no acknowledged entry and repeats no write", HEAVY, async () => {
      const { store, start, recorded } = setUp({ leaseMs: 600_000 });
      const landings = [];
      for (const kill of range(size.kills)) {
        const aim = ["tool", "append", "anywhere", "tool", "append"][kill % 5];
        const worker = await start();
        const work = worker.call("workUntilKilled", "s", aim).catch(({ code }) => code);
        const phasesBefore = recorded("phases").length;
        if (aim === "anywhere") await sleep(Math.random() * 150).then(worker.kill);
        expect(await work).toBe("SIGKILL");
        // A database may still be carrying out the dead process's last append.
        await vi.waitFor(async () => {
          const { sessions } = await store.list({ tenant: "" });
          expect(await store.abandoned()).toEqual(sessions.filter(({ status }) => status === "running"));
        });
        landings.push(recorded("phases").slice(phasesBefore).at(-1));
      }
      expect(await (await start()).call("resume", "s", { writes: 0 })).toMatchObject({ status: "completed" });

      const log = await store.read(session);
      expectAllIn(log, recorded("acknowledged"));
      const effects = recorded("effects").map(({ step }) => `call_${step}`);
      expect(effects).toEqual([...new Set(effects)]);
      const calls = ofType(log, "message").flatMap(({ message }) => ofType(message.content, "tool_use"));
      const results = ofType(log, "tool_finished");
      expect(results.map(({ toolUseId }) => toolUseId)).toEqual(calls.map(({ id }) => id));
      for (const result of results) expect(isUnknown(result) || effects.includes(result.toolUseId)).toBe(true);
      const startedIds = ofType(log, "tool_started").map(({ toolUseId }) => toolUseId);
      expect(startedIds).toEqual(expect.arrayContaining(effects));
      // A handful of kills is too few to hold to a share.
      for (const phase of size.kills >= 100 ? ["tool", "append"] : []) {
        expect(landings.filter((landing) => landing === phase).length).toBeGreaterThanOrEqual(size.kills / 5);
      }
    });

    test("eight processes that answer and resume one approval run the tool exactly once", HEAVY, async () => {
      const { store, startMany, recorded } = setUp();
      const workers = await startMany(8);
      const ids = range(size.races).map((race) => `race ${race}`);
      for (const [race, id] of ids.entries()) {
        const { approvals } = await workers[race % 8].call("run", id, { asks: true });
        const outcomes = await Promise.all(workers.map((worker) => worker.call("approve", id, approvals[0].id)));
        expect(outcomes.map(({ answer }) => answer).sort()).toEqual(["accepted", ...Array(7).fill("already_resolved")]);
        expect(outcomes.map(({ status }) => status)).toEqual(Array(8).fill("completed"));
        const winner = outcomes.find(({ answer }) => answer === "accepted");
        const log = await store.read({ tenant: "", id });
        expect(ofType(log, "approval_resolved")).toMatchObject([{ answer: { by: `${winner.pid}` } }]);
      }
      expect(recorded("effects").map(({ sessionId }) => sessionId)).toEqual(ids);
    });

    test("eight processes claim each task once, lose no update, and post each id once", HEAVY, async () => {
      const { store, startMany } = setUp();
      const workers = await startMany(8);
      const onAll = async (...command) => (await Promise.all(workers.map((worker) => worker.call(...command)))).flat();
      for (const key of range(size.tasks))
        await store.putRecord("", "tasks", { key: `${key}`, value: "open", version: 1 });
      expect((await onAll("claimTasks", size.tasks)).sort((a, b) => a - b)).toEqual(range(size.tasks));

      await onAll("increment", size.tasks / 20);
      expect((await store.getRecord("", "counters", "hits")).value).toBe((8 * size.tasks) / 20);

      const ids = range(size.tasks / 5).map(String);
      expect((await onAll("post", session, ids)).sort((a, b) => a - b)).toEqual(ids);
      expect((await store.inbox(session, 0)).map(({ id }) => id)).toEqual(ids);
    });
  });
}

describe("SESS-1", () => {
  test("half a record at the end is set aside with a warning, and the next entries survive a reload", async () => {
    const { store, place } = durableStores.file();
    const { startMany, recorded } = serviceOn(place);
    const [first, second, third] = await startMany(3);
    await first.call("run", "s");
    const whole = await store.read(session);
    appendFileSync(logFileIn(place.dir), '{"type":"run_started","runId":"é');

    expect(await second.call("run", "s")).toMatchObject({ status: "completed" });
    expect(recorded("warnings")).toMatchObject([{ code: "log_repaired" }]);
    expect(await third.call("run", "s")).toMatchObject({ status: "completed" });
    expect(recorded("warnings")).toHaveLength(1);
    const log = await store.read(session);
    expect(log.slice(0, whole.length)).toEqual(whole);
    expect(ofType(log, "run_ended")).toHaveLength(3);
  });

  test("a disk that fills in mid-record stops the run before its next effect, and the run can be resumed", async () => {
    const { store, place } = durableStores.file();
    const { start, recorded } = serviceOn(place);
    const plan = { writes: 3, resultChars: 20_000 };
    // No file may grow past 32 KiB, which falls inside the second result.
    const cramped = await start(["bash", "-c", 'ulimit -f 32; exec "$@"', "bash"]);
    await expect(cramped.call("run", "s", plan)).rejects.toMatchObject({ code: "store_failed" });
    expect(recorded("effects")).toHaveLength(2);
    expect(readFileSync(logFileIn(place.dir)).length).toBe(32 * 1024);

    expect(await (await start()).call("resume", "s", plan)).toMatchObject({ status: "completed" });
    expect(recorded("warnings")).toMatchObject([{ code: "log_repaired" }]);
    expect(recorded("effects").map(({ step }) => step)).toEqual([0, 1, 2]);
    expect(ofType(await store.read(session), "tool_finished").map(isUnknown)).toEqual([false, true, false]);
  });
});
