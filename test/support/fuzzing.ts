import fc from "fast-check";
import { test } from "vitest";

// For a long search: HALYARD_PROPERTY_RUNS=20000 HALYARD_PROPERTY_SEED=7 npx vitest run test/fuzz
const numRuns = Number(process.env.HALYARD_PROPERTY_RUNS ?? 200);
const seed = Number(process.env.HALYARD_PROPERTY_SEED ?? 1);

/** A test that `check` holds for generated inputs. */
export function fuzz<Input>(name: string, inputs: fc.Arbitrary<Input>, check: (input: Input) => unknown) {
  const property = fc.asyncProperty(inputs, async (input) => void (await check(input)));
  test(name, { timeout: 30_000 + numRuns * 100 }, () => fc.assert(property, { seed, numRuns }));
}

/** Text made of a language's own tokens, with stray characters and long runs of one token among them. */
export function soup(tokens: readonly string[], longestRun = 3000) {
  const token = fc.constantFrom(...tokens);
  const run = fc.tuple(token, fc.integer({ min: 2, max: longestRun })).map(([text, times]) => text.repeat(times));
  const stray = fc.oneof(fc.string({ unit: "binary", maxLength: 3 }), fc.constantFrom("\0", "\uD800", "\uFEFF", "\r"));
  const piece = fc.oneof({ weight: 60, arbitrary: token }, { weight: 3, arbitrary: stray }, run);
  return fc.array(piece, { maxLength: 24, size: "max" }).map((pieces) => pieces.join(""));
}

export const nested = (depth: number) => `${"[".repeat(depth)}${"]".repeat(depth)}`;

/** JSON of any shape, some of it nested past every limit. */
export const anyJson = fc.oneof(
  { weight: 20, arbitrary: fc.jsonValue({ maxDepth: 2 }) },
  fc.constantFrom(99, 101, 2000).map((depth) => JSON.parse(nested(depth))),
);

/** Mostly `sound`, and now and then anything at all. */
export function mostly<Value>(sound: fc.Arbitrary<Value>, weight = 12) {
  return fc.oneof({ weight, arbitrary: sound }, anyJson);
}

export const edits = fc.array(fc.tuple(fc.nat(), fc.nat(8), fc.uint8Array({ maxLength: 4 })), { maxLength: 3 });

/** `bytes`, with each edit's stretch replaced. */
export function damaged(bytes: Buffer, changes: readonly [at: number, length: number, inserted: Uint8Array][]) {
  return changes.reduce((rest, [anywhere, length, inserted]) => {
    const at = anywhere % (rest.length + 1);
    return Buffer.concat([rest.subarray(0, at), inserted, rest.subarray(at + length)]);
  }, bytes);
}
