import type { ContentBlock } from "@halyard/core";
import type { TextKind, UIChunk } from "./protocol.js";

interface Passage {
  readonly kind: TextKind;
  text: string;
}

/** The text and reasoning of one reply: shown as they stream, and then made to agree with the log. */
export class Step {
  readonly #send: (chunk: UIChunk) => void;
  readonly #canReset: boolean;
  #shown: Passage[] = [];
  #unended: { readonly kind: TextKind; readonly id: string }[] = [];
  #partCount = 0;
  #phase: "none" | "streaming" | "logged" = "none";

  constructor(send: (chunk: UIChunk) => void, canReset: boolean) {
    this.#send = send;
    this.#canReset = canReset;
  }

  add(kind: TextKind, delta: string): void {
    this.#open();
    if (delta === "") return;
    if (this.#shown.at(-1)?.kind !== kind) {
      // Without a reset, a part can be marked as discarded only while it is open.
      if (this.#canReset) this.#endParts();
      const id = String(++this.#partCount);
      this.#unended.push({ kind, id });
      this.#send({ type: `${kind}-start`, id });
    }
    extend(this.#shown, kind, delta);
    this.#send({ type: `${kind}-delta`, id: String(this.#partCount), delta });
  }

  /** A listener may have had all of the reply's deltas, some or none. */
  settle(content: readonly ContentBlock[]): void {
    const logged = passagesOf(content);
    const last = this.#shown.length - 1;
    const isPrefix = this.#shown.every(({ kind, text }, index) => {
      const passage = logged[index];
      return passage?.kind === kind && (index < last ? passage.text === text : passage.text.startsWith(text));
    });
    if (!isPrefix) this.retract();
    const shownChars = this.#shown.map(({ text }) => text.length);
    this.#open();
    for (const [index, { kind, text }] of logged.entries()) this.add(kind, text.slice(shownChars[index]));
    this.#endParts();
    this.#shown = [];
    this.#phase = "logged";
  }

  /** Takes back what has streamed and is not in the log. */
  retract(): void {
    if (this.#shown.length === 0) return;
    if (this.#canReset) this.#send({ type: "reset-step" });
    else this.#endParts({ providerMetadata: { halyard: { discarded: true } } });
    this.#shown = [];
    this.#unended = [];
  }

  finish(): void {
    this.retract();
    if (this.#phase !== "none") this.#send({ type: "finish-step" });
    this.#phase = "none";
  }

  #open(): void {
    if (this.#phase === "streaming") return;
    this.finish();
    this.#send({ type: "start-step" });
    this.#phase = "streaming";
  }

  #endParts(fields: Pick<UIChunk & { type: `${TextKind}-end` }, "providerMetadata"> = {}): void {
    for (const { kind, id } of this.#unended.splice(0)) this.#send({ type: `${kind}-end`, id, ...fields });
  }
}

function passagesOf(content: readonly ContentBlock[]): Passage[] {
  const passages: Passage[] = [];
  for (const block of content) {
    if (block.type === "text") extend(passages, "text", block.text);
    else if (block.type === "thinking") extend(passages, "reasoning", block.thinking);
  }
  return passages;
}

/** Deltas do not say where a block ends, so neighbours of one kind are one passage. */
function extend(passages: Passage[], kind: TextKind, text: string): void {
  const last = passages.at(-1);
  if (last?.kind === kind) last.text += text;
  else if (text !== "") passages.push({ kind, text });
}
