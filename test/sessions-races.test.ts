import { setImmediate } from "node:timers/promises";
import { memoryStore } from "halyard";
import { callsTool } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { scriptedAgent, simpleTool } from "./support/index.js";
import { logOf, obedient } from "./support/sessions.js";

function seeded(seed) {
  let state = seed * 7919;
  return (below) => (state = (state * 48_271) % 2_147_483_647) % below;
}

/** Every call takes a while to arrive and a while to be answered, as over a network. */
function distant(target, delay) {
  const slow =
    (method) =>
    async (...args) => {
      await delay();
      const result = await method(...args);
      await delay();
      return result?.release ? distant(result, delay) : result;
    };
  return Object.fromEntries(
    Object.entries(target).map(([name, member]) => [name, typeof member === "function" ? slow(member) : member]),
  );
}

const SEEDS = Number(process.env.HALYARD_RACE_SEEDS ?? 12);

test.each(Array.from({ length: SEEDS }, (_, at) => at + 1))(
  "three agents that prompt, steer, answer and abort at random lose nothing and repeat nothing: seed %i",
  async (seed) => {
    const random = seeded(seed);
    const delay = async (most = 3) => {
      for (let ticks = random(most); ticks > 0; ticks--) await setImmediate();
    };
    const store = memoryStore();
    const keys = [];
    const pay = simpleTool("pay", (_, { idempotencyKey }) => delay(30).then(() => keys.push(idempotencyKey)), {
      isDestructive: true,
    });
    const script = obedient(Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`pay ${at}`, callsTool("pay")])));
    const agents = [0, 1, 2].map(() => scriptedAgent(script, { store: distant(store, delay), tools: [pay] }).agent);
    const session = () => agents[random(3)].session({ id: "s" });
    await session().run("First");

    const mayAbort = seed % 3 === 0;
    const said = [];
    const say = (text) => said.push(text) && text;
    const approve = async ({ approvals }) => {
      for (const { id } of approvals) await session().respond(id, { behavior: "allow" });
      await Promise.all([session().resume(), session().resume()]);
    };
    const actions = [
      (at) =>
        session()
          .run(say(`pay ${at}`))
          .then(approve),
      async (at) => (await session().start(say(`start ${at}`))).result,
      (at) => session().steer(say(`steer ${at}`)),
      (at) => Promise.all([say(`twice ${at}`), `twice ${at}`].map((text) => session().run(text, { requestId: text }))),
      () => (mayAbort ? session().abort() : session().messages()),
    ];
    await Promise.all(Array.from({ length: 14 }, (_, at) => delay(600).then(() => actions[random(5)](at))));

    const timesSaid = async () => {
      const blocks = (await session().messages()).flatMap(({ content }) => content);
      return said.map((text) => blocks.filter((block) => block.text === text).length);
    };
    if (mayAbort) expect((await timesSaid()).filter((times) => times > 1)).toEqual([]);
    else await vi.waitFor(async () => expect(await timesSaid()).toEqual(said.map(() => 1)), 3000);
    expect(new Set(keys).size).toBe(keys.length);
    const drained = (await logOf(session())).flatMap(({ inboxSeq }) => inboxSeq ?? []);
    expect(drained).toEqual(drained.map((_, at) => at + 1));
  },
  20_000,
);
