import type { Awaitable } from "./awaitable.js";

export interface Resource {
  /** May return a note for the model on what was stopped. */
  dispose(): Awaitable<string | undefined>;
}

/** What a session holds in this process and cannot log, such as running shells. */
export class Resources {
  readonly #held = new Map<string, Resource>();

  get isEmpty(): boolean {
    return this.#held.size === 0;
  }

  /** The resource of this name, created on first use. */
  use<Held extends Resource>(name: string, create: () => Held): Held {
    const resource = (this.#held.get(name) as Held | undefined) ?? create();
    this.#held.set(name, resource);
    return resource;
  }

  /** Disposes of everything, even if something throws, and gives the notes. */
  async dispose(): Promise<string[]> {
    const held = [...this.#held.values()];
    this.#held.clear();
    const outcomes = await Promise.allSettled(held.map(async (resource) => resource.dispose()));
    return outcomes.flatMap((outcome) => (outcome.status === "fulfilled" && outcome.value ? outcome.value : []));
  }
}
