import type { Awaitable, Json, Store } from "@halyard/core";

export interface Versioned<Value> {
  /** Missing at version 0. */
  readonly value: Value | undefined;
  readonly version: number;
}

/** One collection of a store's compare-and-set records, with a type. */
export class Collection<Value> {
  readonly #store: Store;
  readonly #tenant: string;
  readonly #name: string;

  constructor(store: Store, tenant: string, name: string) {
    this.#store = store;
    this.#tenant = tenant;
    this.#name = name;
  }

  async read(key: string): Promise<Versioned<Value>> {
    const record = await this.#store.getRecord(this.#tenant, this.#name, key);
    return { value: record?.value as Value | undefined, version: record?.version ?? 0 };
  }

  async get(key: string): Promise<Value | undefined> {
    return (await this.read(key)).value;
  }

  async all(): Promise<Value[]> {
    return (await this.#store.listRecords(this.#tenant, this.#name)).map(({ value }) => value as Value);
  }

  /** `false` if the record is no longer at `version`. */
  replace(key: string, version: number, value: Value): Promise<boolean> {
    return this.#store.putRecord(this.#tenant, this.#name, { key, value: value as Json, version: version + 1 });
  }

  /** Calls `change` again whenever another writer gets in first. If it gives nothing, nothing is written. */
  async update<Next extends Value | undefined>(
    key: string,
    change: (value: Value | undefined) => Awaitable<Next>,
  ): Promise<Next> {
    for (;;) {
      const { value, version } = await this.read(key);
      const next = await change(value);
      if (next === undefined || (await this.replace(key, version, next))) return next;
    }
  }

  clear(): Promise<void> {
    return this.#store.deleteRecords(this.#tenant, this.#name);
  }
}
