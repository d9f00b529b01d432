import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { callsTool, type Script, says, thinks, together } from "halyard/testing";

const CART = `export function total(items, discountPercent = 0) {
  const subtotal = items.reduce((sum, item) => sum + item.cents, 0);
  return Math.round(subtotal * (1 - discountPercent / 100));
}
`;

const CART_TEST = `import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "./cart.mjs";

test("applies a discount", () => {
  assert.equal(total([{ cents: 1000, quantity: 1 }], 10), 900);
});

test("counts each item's quantity", () => {
  assert.equal(total([{ cents: 250, quantity: 4 }]), 1000);
});
`;

/** A project in a temporary folder, with one failing test. */
export async function createSampleProject(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "halyard-sample-"));
  await mkdir(join(folder, "src"));
  await writeFile(join(folder, "src/cart.mjs"), CART);
  await writeFile(join(folder, "src/cart.test.mjs"), CART_TEST);
  return folder;
}

const runTests = callsTool("Bash", {
  command: "set -o pipefail; node --test --test-reporter=tap | grep -E '^(not )?ok'",
});

/** What the model says. Everything that it asks for really happens. */
export const script: Script = [
  together(says("I'll run the tests to see what fails."), runTests),
  together(
    says("The quantity test fails. Let me read it, and the code under it."),
    callsTool("Grep", { pattern: "quantity", output_mode: "content" }),
    callsTool("Read", { file_path: "src/cart.mjs" }),
  ),
  together(
    thinks("The sum adds each price once, and `quantity` appears only in the test."),
    says("`total` never multiplies by the quantity."),
    callsTool("Edit", {
      file_path: "src/cart.mjs",
      old_string: "item.cents",
      new_string: "item.cents * item.quantity",
    }),
    runTests,
  ),
  says("Fixed: `total` in src/cart.mjs:2 now counts each item's quantity. Both tests pass."),
];
