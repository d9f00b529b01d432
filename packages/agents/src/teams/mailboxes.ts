import type { SessionKey, Store } from "@halyard/core";
import { Collection } from "../tasks/collection.js";

export const LEAD = "lead";
const MAX_UNREAD = 100;

export interface Mail {
  /** The same if the call that sent it is repeated. */
  readonly id: string;
  readonly from: string;
  readonly text: string;
}

export interface Mailbox {
  readonly name: string;
  readonly unread: readonly Mail[];
}

/** A team's mailboxes, one for each member, and so also its roster. */
export class Mailboxes {
  readonly #boxes: Collection<Mailbox>;

  constructor(store: Store, lead: SessionKey) {
    this.#boxes = new Collection(store, lead.tenant, `mailboxes:${lead.id}`);
  }

  async open(name: string): Promise<void> {
    await this.#boxes.replace(name, 0, { name, unread: [] });
  }

  all(): Promise<Mailbox[]> {
    return this.#boxes.all();
  }

  async unread(name: string): Promise<readonly Mail[]> {
    return (await this.#boxes.get(name))?.unread ?? [];
  }

  /** `false` if the mailbox is full, or gone. */
  async post(name: string, mail: Mail): Promise<boolean> {
    const posted = await this.#boxes.update(name, (box) => {
      if (box?.unread.some(({ id }) => id === mail.id)) return box;
      return box && box.unread.length < MAX_UNREAD ? { name, unread: [...box.unread, mail] } : undefined;
    });
    return posted !== undefined;
  }

  async remove(name: string, read: readonly Mail[]): Promise<void> {
    const ids = new Set(read.map(({ id }) => id));
    await this.#boxes.update(name, (box) => box && { name, unread: box.unread.filter(({ id }) => !ids.has(id)) });
  }

  delete(): Promise<void> {
    return this.#boxes.clear();
  }
}
