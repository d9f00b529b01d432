import type { Store } from "@halyard/core";
import { dataChecks } from "./data-checks.js";
import { logChecks } from "./log-checks.js";
import { sessionChecks } from "./session-checks.js";

export interface StoreCheck {
  readonly name: string;
  /** Give it an empty store. It rejects if the store breaks the contract. */
  run(store: Store): Promise<void>;
}

/** The `Store` contract as checks, for any test runner: register one test for each. */
export function storeConformance(): StoreCheck[] {
  return Object.entries({ ...logChecks, ...dataChecks, ...sessionChecks }).map(([name, run]) => ({ name, run }));
}
