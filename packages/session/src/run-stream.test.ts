import { expect, test } from "vitest";
import { RunStream } from "./run-stream.js";

async function* texts(...all: string[]) {
  for (const text of all) yield { type: "text_delta", text } as const;
  return all.length;
}

async function read(stream) {
  const seen = [];
  for await (const { text } of stream) seen.push(text);
  return seen;
}

test("the reader gets the events of one generator after another, and the work gets what they return", async () => {
  const stream = new RunStream(async (own) => (await own.relay(texts("a", "b"))) + (await own.relay(texts("c"))));
  expect(await read(stream)).toEqual(["a", "b", "c"]);
  expect(await stream.result()).toBe(3);
});

test.each([...Array(40).keys()])(
  "events keep their order if reading ahead starts after %i microtasks",
  async (ticks) => {
    const stream = new RunStream(async (own) => {
      const start = () => void own.readAhead();
      if (ticks === 0) start();
      else
        void Array.from({ length: ticks - 1 })
          .reduce((wait) => wait.then(), Promise.resolve())
          .then(start);
      await own.relay(texts("a", "b"));
      await own.relay(texts("c", "d"));
    });
    expect(await read(stream)).toEqual(["a", "b", "c", "d"]);
  },
);

test("leaving the loop waits for the clean-up of the generator and of the work", async () => {
  const cleaned = [];
  async function* endless() {
    try {
      for (;;) yield* texts("a");
    } finally {
      cleaned.push("generator");
    }
  }
  const stream = new RunStream((own) => own.relay(endless()).finally(() => cleaned.push("work")));
  for await (const _ of stream) break;
  expect(cleaned).toEqual(["generator", "work"]);
  await expect(stream.result()).rejects.toMatchObject({ code: "aborted" });
});

test("a stream that is left before it is read does no work", async () => {
  let hasWorked = false;
  const stream = new RunStream(async () => (hasWorked = true));
  await stream.return();
  await expect(stream.result()).rejects.toMatchObject({ code: "aborted" });
  expect(hasWorked).toBe(false);
});

test("a read that is waiting when the reader leaves ends quietly", async () => {
  const stream = new RunStream(async (own) => {
    await new Promise((resolve) => own.signal.addEventListener("abort", resolve));
    await own.relay(texts("a"));
  });
  const waiting = stream.next();
  await stream.return();
  expect(await waiting).toEqual({ done: true, value: undefined });
  await expect(stream.result()).rejects.toMatchObject({ code: "aborted" });
});

test("a failure follows the last event, and is also the result", async () => {
  const failure = new Error("It broke.");
  const stream = new RunStream(async (own) => {
    await own.relay(texts("a"));
    throw failure;
  });
  expect(await stream.next()).toMatchObject({ value: { text: "a" } });
  await expect(stream.next()).rejects.toBe(failure);
  expect(await stream.next()).toMatchObject({ done: true });
  await expect(stream.result()).rejects.toBe(failure);
});
