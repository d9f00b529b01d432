import { type Awaitable, type Lease, type LogEntry, memoryStore, messageOf, type Store } from "@halyard/core";

/** Where the process died. */
export interface Crash {
  /** The last entry that reached the store. */
  readonly after: LogEntry;
  /** Whether it went on to act on that entry, as by running the tool whose start it records. */
  readonly hadActed: boolean;
}

export interface CrashScenario<Agent extends { close(): Promise<void> }, Result> {
  /** Makes an agent on this store: one that dies, and then one that takes over. */
  boot(store: Store): Agent;
  run(agent: Agent): Promise<Result>;
  /** What the second agent does. Default: `run` again, which a `requestId` makes safe. */
  recover?(agent: Agent): Promise<Result>;
  /** Throw if the outcome is wrong. `crash` is missing in the last round, which runs undisturbed. */
  check(result: Result, crash: Crash | undefined): Awaitable<void>;
}

/**
 * Plays a scenario again and again, each time dying one log entry later, and has a new agent finish it.
 * `scenario` is called for each round, so state that it creates starts afresh. Gives the crashes that it tried.
 */
export async function crashAfterEveryEntry<Agent extends { close(): Promise<void> }, Result>(
  scenario: () => Awaitable<CrashScenario<Agent, Result>>,
): Promise<Crash[]> {
  const crashes: Crash[] = [];
  for (let entries = 1; ; entries++) {
    const crash = await playRound(await scenario(), entries, true);
    if (!crash) return crashes;
    crashes.push(crash);
    // An entry in the middle of a write cannot have been acted on, so that was its only case.
    const earlier = crash.hadActed && (await playRound(await scenario(), entries, false));
    if (earlier) crashes.push(earlier);
  }
}

async function playRound<Agent extends { close(): Promise<void> }, Result>(
  scenario: CrashScenario<Agent, Result>,
  entries: number,
  mayAct: boolean,
): Promise<Crash | undefined> {
  const store = memoryStore();
  const doomed = new DoomedStore(store, entries, mayAct);
  const first = scenario.boot(doomed.store);
  const [outcome] = await Promise.allSettled([scenario.run(first)]);
  const { crash } = doomed;
  if (!crash) {
    try {
      if (outcome.status === "rejected") throw outcome.reason;
      await scenario.check(outcome.value, undefined);
      return undefined;
    } finally {
      await first.close();
    }
  }
  await first.close().catch(() => {});
  const second = scenario.boot(store);
  try {
    await scenario.check(await (scenario.recover ? scenario.recover(second) : scenario.run(second)), crash);
    return crash;
  } catch (cause) {
    const place = `entry ${crash.after.seq} (${crash.after.type}), ${crash.hadActed ? "after" : "before"} acting on it`;
    throw new Error(`Crashed at ${place}: ${messageOf(cause)}`, { cause });
  } finally {
    await second.close();
  }
}

/** One process's way to a store. It takes so many entries, and then nothing that the process does reaches it. */
class DoomedStore {
  readonly store: Store;
  crash: Crash | undefined;
  readonly #leases: Lease[] = [];
  readonly #mayAct: boolean;
  #entriesLeft: number;
  #last: LogEntry | undefined;

  constructor(real: Store, entries: number, mayAct: boolean) {
    this.#entriesLeft = entries;
    this.#mayAct = mayAct;
    const acquire: Store["acquire"] = async (session, onLost) => {
      const lease = await real.acquire(session, onLost);
      if (!lease) return undefined;
      this.#leases.push(lease);
      return { append: (batch) => this.#append(lease, batch), release: () => lease.release() };
    };
    const methods = Object.entries<(...args: never[]) => Promise<unknown>>({ ...real, acquire });
    const guarded = methods.map(([name, method]) => [
      name,
      (...args: never[]) => (this.crash ? Promise.reject(died()) : method(...args)),
    ]);
    this.store = Object.fromEntries(guarded);
  }

  async #append(lease: Lease, batch: readonly LogEntry[]): Promise<void> {
    if (this.crash) throw died();
    const stored = batch.slice(0, this.#entriesLeft);
    this.#entriesLeft -= stored.length;
    this.#last = stored.at(-1) ?? this.#last;
    if (stored.length > 0) await lease.append(stored);
    const survives = stored.length === batch.length && (this.#entriesLeft > 0 || this.#mayAct);
    if (survives || !this.#last) return;
    this.crash ??= { after: this.#last, hadActed: stored.length === 0 };
    await Promise.all(this.#leases.map((held) => held.release()));
    throw died();
  }
}

function died(): Error {
  return new Error("The process has died, as the test meant it to.");
}
