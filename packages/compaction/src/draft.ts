import type { Compacted, ContentBlock, Message, ModelRequest, RunScope, ViewEdit } from "@halyard/core";
import {
  applyEdit,
  estimateContentTokens,
  estimatePromptTokens,
  estimateRequestTokens,
  isServerCall,
  isThinking,
} from "@halyard/core";
import { Archive } from "./archive.js";
import type { LevelInput } from "./options.js";
import { serverClearedAsEdits } from "./server-clearing.js";

/** A reported count that is further than this from the estimate says little of another text. */
const MAX_CORRECTION = 2;

export interface Step {
  readonly level: string;
  readonly edits: readonly ViewEdit[];
  readonly tokensAfter: number;
}

/** Edits on trial. Nothing is logged or stored until they are committed, so a failure leaves history as it was. */
export class Draft implements LevelInput {
  readonly request: ModelRequest;
  readonly run: RunScope;
  readonly archive: Archive;
  /** What the model sees now, which is less than history holds if the server clears results. */
  readonly original: readonly Message[];
  readonly tokensBefore: number;
  readonly steps: Step[] = [];
  messages: readonly Message[];
  tailLength: number;

  readonly #sizes = new WeakMap<Message, number>();
  readonly #promptEstimate: number;
  /** Reported tokens for each estimated one. */
  readonly #scale: number;
  /** Makes the server's clearing part of history, which any other edit must do first. */
  readonly #takeOver: readonly ViewEdit[];

  constructor(request: ModelRequest, run: RunScope, tailTokens: number, reportedTokens?: number) {
    this.request = request;
    this.run = run;
    this.archive = new Archive(run);
    this.#takeOver = serverClearedAsEdits(run.view);
    this.original = this.#takeOver.reduce<readonly Message[]>(
      (all, edit) => applyEdit(all, edit),
      run.view.messages.slice(),
    );
    this.messages = this.original;
    this.#promptEstimate = estimatePromptTokens(request);
    this.tokensBefore = reportedTokens ?? estimateRequestTokens(request, run.view);
    this.#scale = this.tokensBefore / Math.max(1, this.#promptEstimate + this.#estimate(this.messages));
    this.tailLength = this.messages.length - this.#tailStartFor(tailTokens);
  }

  get tailStart(): number {
    return this.messages.length - this.tailLength;
  }

  get tail(): readonly Message[] {
    return this.messages.slice(this.tailStart);
  }

  /** The size of the request as edited so far, on the scale of `tokensBefore`. */
  get tokens(): number {
    return Math.round((this.#promptEstimate + this.#estimate(this.messages)) * this.#scale);
  }

  /** The same for what no level can free: the prompt and the tail. */
  get protectedTokens(): number {
    return Math.round((this.#promptEstimate + this.#estimate(this.tail)) * this.#scale);
  }

  /** The likely size of a request with this prompt and these messages. */
  tokensWith(messages: readonly Message[]): number {
    return Math.round((this.#promptEstimate + this.#estimate(messages)) * Math.min(this.#scale, MAX_CORRECTION));
  }

  readonly isClearable = (block: ContentBlock): boolean => this.run.view.transcript.isClearable(block);
  readonly keep = (removed: ContentBlock | readonly Message[]): string => this.archive.keep(removed);

  apply(level: string, edits: readonly ViewEdit[]): void {
    if (edits.length === 0) return;
    for (const edit of edits) this.messages = applyEdit(this.messages, edit);
    const earlier = this.steps.at(-1)?.level === level ? this.steps.pop()?.edits : undefined;
    this.steps.push({ level, edits: [...(earlier ?? []), ...edits], tokensAfter: this.tokensWith(this.messages) });
  }

  /** One entry for each level that acted, once what they remove is stored. Append them together. */
  async commit(trigger: string, { keepsThinking = false } = {}): Promise<Compacted[]> {
    const last = this.steps.at(-1);
    if (!last) return [];
    if (!keepsThinking) this.apply(last.level, this.#staleThinking());
    await this.archive.store();
    return this.steps.map(({ level, edits, tokensAfter }, index) => ({
      type: "compacted",
      level,
      trigger,
      edits: index === 0 ? [...this.#takeOver, ...edits] : edits,
      tokensBefore: this.steps[index - 1]?.tokensAfter ?? this.tokensBefore,
      tokensAfter,
      tailMessages: index === this.steps.length - 1 ? this.tailLength : undefined,
    }));
  }

  #staleThinking(): ViewEdit[] {
    if (!this.run.deps.modelFacts(this.request.model).bindsThinking) return [];
    const sent = this.run.view.messages;
    // Leaving out the oldest thinking is the one edit that later thinking survives.
    const isOldestThinking = (edit: ViewEdit): boolean => edit.type === "drop_thinking" && edit.from === 0;
    if (this.#takeOver.length === 0 && this.steps.every(({ edits }) => edits.every(isOldestThinking))) return [];
    const from = this.messages.findIndex((message, index) => message !== sent[index]);
    const isStale = from >= 0 && this.messages.slice(from).some(({ content }) => content.some(isThinking));
    return isStale ? [{ type: "drop_thinking", from }] : [];
  }

  /** The earliest place to cut that leaves no more than `tailTokens`, or else the latest place of all. */
  #tailStartFor(tailTokens: number): number {
    const places = cutPlaces(this.messages);
    let start = places.pop() ?? 0;
    let size = this.#estimate(this.messages.slice(start));
    for (const place of places.reverse()) {
      size += this.#estimate(this.messages.slice(place, start));
      if (size * this.#scale > tailTokens) break;
      start = place;
    }
    return start;
  }

  #estimate(messages: readonly Message[]): number {
    let total = 0;
    for (const message of messages) {
      const size = this.#sizes.get(message) ?? estimateContentTokens(message.content);
      this.#sizes.set(message, size);
      total += size;
    }
    return total;
  }
}

/** The indexes before which the speaker changes and every call, a server's too, has its result. */
export function cutPlaces(messages: readonly Message[]): number[] {
  const places: number[] = [];
  const open = new Set<unknown>();
  for (const [index, { role, content }] of messages.entries()) {
    if (index > 0 && open.size === 0 && role !== messages[index - 1]?.role) places.push(index);
    for (const block of content) {
      if (block.type === "tool_use" || isServerCall(block)) open.add(block.id);
      else if ("tool_use_id" in block) open.delete(block.tool_use_id);
      // A user's words follow only when nothing is open, so a server call that got no result was given up.
      else if (role === "user") open.clear();
    }
  }
  return places;
}
