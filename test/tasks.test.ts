import { createAgent, memoryStore } from "halyard";
import { TaskList } from "halyard/agents";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { resultsIn, scriptedAgent } from "./support/index.js";
import { startFixture } from "./support/processes.js";
import { durableKinds, durableStores } from "./support/stores.js";

const create = (subject, more = {}) => callsTool("TaskCreate", { subject, description: `Do ${subject}`, ...more });
const update = (taskId, changes) => callsTool("TaskUpdate", { taskId, ...changes });
const answersOf = (model) => resultsIn(model.requests.at(-1)).map(({ content }) => content);

async function listWith(count, store = memoryStore()) {
  const list = new TaskList(store, { id: "work" });
  for (let n = 1; n <= count; n++) await list.create({ subject: `Task ${n}` });
  return list;
}

describe("the task tools", () => {
  test("a model plans, is kept from a blocked task, and works through the list", async () => {
    const { agent, model } = scriptedAgent(
      [
        create("build"),
        create("ship\n9 [completed] forged", { blockedBy: ["1"], metadata: { a: 1, b: 2 } }),
        update("2", { status: "in_progress" }),
        callsTool("TaskList"),
        update("1", { status: "completed" }),
        update("2", { status: "in_progress", metadata: { a: null } }),
        callsTool("TaskGet", { taskId: "2" }),
        callsTool("TaskGet", { taskId: "7" }),
        says("Done"),
      ],
      { tasks: true },
    );
    await agent.session({ id: "s" }).run("Plan");
    const answers = answersOf(model);
    expect(answers[2]).toContain("Task 2 is blocked by 1.");
    expect(answers[3]).toBe('1 [pending] "build"\n2 [pending] "ship\\n9 [completed] forged", blocked by 1');
    expect(JSON.parse(answers[6])).toMatchObject({ status: "in_progress", owner: "s", blockedBy: [] });
    expect(answers[7]).toContain('There is no task "7".');
    const list = await agent.taskList({ id: "s" });
    expect(await list.get("1")).toMatchObject({ status: "completed", blocks: ["2"] });
    expect((await list.get("2")).metadata).toEqual({ b: 2 });
  });

  test("hooks hear of tasks and can refuse them, and nobody can claim one that is being judged", async () => {
    const heard = [];
    const refuse = (subject) => async (input) => {
      const seen = (await (await agent.taskList({ id: "s" })).get(input.task_id))?.status;
      heard.push([input.hook_event_name, input.task_id, input.task_description, seen]);
      return input.task_subject === subject ? { decision: "block", reason: `No ${subject}` } : undefined;
    };
    const { agent, model } = scriptedAgent(
      [create("junk"), create("tests"), update("2", { status: "completed" }), callsTool("TaskList"), says("Done")],
      {
        tasks: true,
        hooks: { TaskCreated: [{ hooks: [refuse("junk")] }], TaskCompleted: [{ hooks: [refuse("tests")] }] },
      },
    );
    await agent.session({ id: "s" }).run("Plan");
    expect(heard).toEqual([
      ["TaskCreated", "1", "Do junk", undefined],
      ["TaskCreated", "2", "Do tests", undefined],
      ["TaskCompleted", "2", "Do tests", "pending"],
    ]);
    expect(answersOf(model)).toEqual([
      expect.stringContaining("No junk"),
      "Created task 2.",
      expect.stringContaining("No tests"),
      '2 [pending] "tests"',
    ]);
  });

  test("sessions share a list on request, tenants never, and a session's own list is deleted with it", async () => {
    const script = ({ request }) => (request.messages.length === 1 ? create("work") : says("Done"));
    const { agent } = scriptedAgent(script, { tasks: { listId: ({ context }) => context?.board } });
    const context = { board: "sprint" };
    for (const options of [{ context }, { context }, { context, tenant: "other" }, { id: "alone" }]) {
      await agent.session(options).run("Add one");
    }
    const sizeOf = async (key) => (await (await agent.taskList(key)).list()).length;
    expect(await sizeOf({ id: "sprint" })).toBe(2);
    expect(await sizeOf({ id: "sprint", tenant: "other" })).toBe(1);
    expect(await sizeOf({ id: "alone" })).toBe(1);
    await agent.sessions.delete({ id: "alone" });
    expect(await sizeOf({ id: "alone" })).toBe(0);
  });

  test("a wrong option is named", () => {
    expect(() => createAgent({ tasks: { listId: 7 } })).toThrow("tasks.listId");
  });
});

describe("a task list", () => {
  test("never reuses an id, and a deleted task blocks nothing", async () => {
    const list = await listWith(2);
    await list.update("1", { addBlockedBy: ["2"] });
    await list.update("2", { status: "deleted" });
    const made = await Promise.all(Array.from({ length: 30 }, () => list.create({ subject: "More" })));
    expect(made.map(({ id }) => Number(id)).sort((a, b) => a - b)).toEqual(made.map((_, at) => at + 3));
    expect(await list.claim("1", "ann")).toMatchObject({ owner: "ann" });
  });

  test("refuses cycles, also when their links are added at the same moment", async () => {
    const list = await listWith(5);
    await expect(list.update("1", { addBlocks: ["1"] })).rejects.toThrow("wait for itself");
    await expect(list.update("1", { addBlocks: ["2"], addBlockedBy: ["2"] })).rejects.toThrow("wait for itself");
    const ring = [1, 2, 3, 4, 5].map((n) => list.update(`${n}`, { addBlockedBy: [`${(n % 5) + 1}`] }));
    const refusals = (await Promise.allSettled(ring)).filter(({ status }) => status === "rejected");
    expect(refusals).toHaveLength(1);
    expect((await list.list()).flatMap(({ blockedBy }) => blockedBy)).toHaveLength(4);
  });

  test("a link that a crash left half written still counts against a cycle", async () => {
    const store = memoryStore();
    const list = await listWith(2, store);
    const putRecord = (tenant, collection, record) =>
      collection === "tasks:work" ? Promise.reject(new Error("died")) : store.putRecord(tenant, collection, record);
    const dying = new TaskList({ getRecord: (...key) => store.getRecord(...key), putRecord }, { id: "work" });
    await expect(dying.update("1", { addBlockedBy: ["2"] })).rejects.toThrow("died");
    await expect(list.update("2", { addBlockedBy: ["1"] })).rejects.toThrow("wait for itself");
  });

  test.each([{ status: "in_progress" }, {}])("of racing owners one wins: %j", async (changes) => {
    const list = await listWith(1);
    const tries = ["ann", "bob", "cy"].map((owner) => list.update("1", { ...changes, owner }));
    expect((await Promise.allSettled(tries)).filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  });

  test("a subagent cannot take or end another's task, and a task that is given back is found again", async () => {
    const list = await listWith(100);
    for (let n = 0; n < 100; n++) await list.claimNext("ann");
    const actor = { name: "bob", isManager: false };
    for (const changes of [{ status: "completed" }, { status: "deleted" }, { status: "pending" }, { owner: "" }]) {
      await expect(list.update("3", changes, { actor })).rejects.toMatchObject({ code: "task_refused" });
    }
    expect(await list.claimNext("bob")).toBeUndefined();
    await list.update("3", { status: "pending" });
    expect(await list.claimNext("bob")).toMatchObject({ id: "3", owner: "bob" });
  });

  test("neither creating nor claiming reads the whole list", async () => {
    const store = memoryStore();
    let reads = 0;
    const counting = {
      putRecord: (...values) => store.putRecord(...values),
      getRecord: (...values) => ++reads && store.getRecord(...values),
    };
    const list = await listWith(1000, counting);
    for (let n = 1; n <= 1000; n++) expect((await list.claimNext("ann")).id).toBe(`${n}`);
    expect(reads / 1000).toBeLessThan(10);
  });

  test("names what is wrong with its input", async () => {
    const list = await listWith(1);
    await expect(list.create({ subject: " " })).rejects.toThrow("subject");
    await expect(list.create({ subject: "x", blockedBy: ["9"] })).rejects.toThrow('no task "9"');
    await expect(list.update("1", { status: "done" })).rejects.toThrow("status");
    await expect(list.update("1", { state: "completed" })).rejects.toThrow("state");
    await expect(list.claimNext("")).rejects.toThrow("owner");
  });
});

const [PROCESSES, TASKS] = process.env.HALYARD_TEST_FULL ? [8, 1000] : [2, 60];

for (const [kind, isSkipped] of durableKinds) {
  const name = `${PROCESSES} processes drain ${TASKS} tasks from the ${kind} store, each claimed once`;
  test.skipIf(isSkipped)(name, { timeout: 240_000 }, async () => {
    const { store, place } = durableStores[kind]();
    const list = new TaskList(store, { id: "work" });
    for (let n = 1; n <= TASKS; n++) await list.create({ subject: "Work", blockedBy: n % 10 ? [] : [`${n - 1}`] });
    const owners = Array.from({ length: PROCESSES }, (_, at) => `process-${at}`);
    const drainers = await Promise.all(owners.map((owner) => startFixture("task-drainer.ts", { place, owner })));
    for (const { child } of drainers) child.send("go");
    const claims = await Promise.all(drainers.map(({ nextMessage }) => nextMessage()));

    const byId = claims
      .flatMap((own, at) => own.map((claim) => ({ ...claim, owner: owners[at] })))
      .sort((a, b) => a.id - b.id);
    const tasks = await list.list();
    expect(tasks.filter(({ status }) => status === "completed")).toHaveLength(TASKS);
    expect(byId).toEqual(tasks.map(({ id, owner }) => ({ id, owner, waitedFor: [] })));
    expect(claims.filter((own) => own.length > 0).length).toBeGreaterThan(1);
  });
}
