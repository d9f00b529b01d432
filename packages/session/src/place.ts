import { abortable, type Deferred, deferred, type View } from "@halyard/core";
import { Changes } from "./changes.js";
import type { Handle } from "./handle.js";
import type { RunStream } from "./run-stream.js";
import { Writer } from "./writer.js";

/** A place in this process's line for a session's lease. Only the first in line asks the store for it. */
export class Place {
  readonly handle: Handle;
  readonly stream: RunStream<unknown>;
  writer: Writer | undefined;
  /** The view as it was when the lease went back. Missing if a write failed. */
  lastView: View | undefined;
  /** Set while another run is ahead, here or in another process. */
  isWaiting = false;
  /** There may be work that nobody is driving. The last to leave the line looks for it. */
  owesLook = false;
  readonly #line: Place[];
  #isOrdered = false;
  #moved: Deferred<void> | undefined;

  /** With a lease that is already held, it goes first. Throws once the agent is closed. */
  constructor(handle: Handle, stream: RunStream<unknown>, writer?: Writer) {
    if (!writer) handle.hub.checkOpen();
    this.handle = handle;
    this.stream = stream;
    this.writer = writer;
    this.#line = handle.hub.lineOf(handle.keyText);
    if (writer) this.#line.unshift(this);
    else this.#line.push(this);
  }

  get isFirst(): boolean {
    return this.#line[0] === this;
  }

  /** Takes the lease if it is free and nobody here is ahead. */
  async tryLease(): Promise<Writer | undefined> {
    if (!this.isFirst || this.writer) return this.writer;
    // Whoever has the lease after this, here or elsewhere, sees all that was posted until now.
    this.owesLook = false;
    this.writer = await Writer.open(this.handle);
    return this.writer;
  }

  /** Rejects when the stream is aborted. */
  async lease(): Promise<Writer> {
    if (this.writer) return this.writer;
    const { signal } = this.stream;
    this.isWaiting = true;
    let changes: Changes | undefined;
    try {
      for (;;) {
        for (let ahead = this.#ahead().at(-1); ahead; ahead = this.#ahead().at(-1)) {
          // Its reader may be the very caller that is waiting here.
          void ahead.stream.readAhead();
          await abortable(ahead.#nextMove(), signal);
        }
        signal.throwIfAborted();
        const writer = await this.tryLease();
        if (writer) return writer;
        if (changes) await changes.next(signal);
        else changes = await Changes.of(this.handle);
      }
    } finally {
      changes?.close();
    }
  }

  /** Waits until those ahead have started or queued their prompts, so that prompts keep their order. */
  async inOrder(): Promise<void> {
    const unordered = (): Place | undefined => this.#ahead().findLast((place) => !place.#isOrdered);
    for (let ahead = unordered(); ahead; ahead = unordered()) await ahead.#nextMove();
  }

  markOrdered(): void {
    this.#isOrdered = true;
    this.#move();
  }

  async release(): Promise<void> {
    const { writer } = this;
    this.writer = undefined;
    await writer?.close();
    if (writer) this.lastView = writer.log.hasFailed ? undefined : writer.view;
  }

  /** `true` if a look is owed and nobody is left to take it. */
  leave(): boolean {
    this.#line.splice(this.#line.indexOf(this), 1);
    const last = this.#line.at(-1);
    if (last) last.owesLook ||= this.owesLook;
    else this.handle.hub.endLine(this.handle.keyText);
    this.#move();
    return this.owesLook && !last;
  }

  #ahead(): Place[] {
    return this.#line.slice(0, this.#line.indexOf(this));
  }

  #nextMove(): Promise<void> {
    this.#moved ??= deferred();
    return this.#moved.promise;
  }

  #move(): void {
    this.#moved?.resolve();
    this.#moved = undefined;
  }
}
