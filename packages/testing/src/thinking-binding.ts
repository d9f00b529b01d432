import { createHash } from "node:crypto";
import { isBlankText, isThinking, type ThinkingBlock } from "@halyard/core";
import type { BlockReader } from "./block-facts.js";
import { blocksOf, InvalidRequest, toolsLoadedBy, type WireBlock, type WireBody } from "./wire.js";

const MARK = "sim";

const textId = (text: string): string => createHash("sha1").update(text).digest("base64url").slice(0, 16);

/**
 * Walks a conversation as the API does when it checks signatures. One covers the system prompt, the
 * loaded tools, all content before it, and which thinking came last. Other servers' signatures pass.
 */
export class ThinkingBinding {
  readonly #reader: BlockReader;
  /** Of the system prompt and the loaded tools. */
  readonly #start: string;
  #prefix: string;
  #previous: string | undefined;

  /** Throws `InvalidRequest` at the first thinking that is out of place. */
  constructor(body: WireBody, reader: BlockReader, isEnforced: boolean) {
    this.#reader = reader;
    const loaded = (body.tools ?? []).filter((tool) => !tool.defer_loading);
    this.#start = textId([...loaded, ...blocksOf(body.system)].map((part) => reader.factsOf(part).digest).join());
    this.#prefix = this.#start;
    for (const [index, { role, content }] of body.messages.entries()) {
      for (const [at, block] of blocksOf(content).entries()) {
        if (block.type === "thinking") this.#check(block, `messages.${index}.content.${at}`, isEnforced);
        if (block.type === "compaction" && this.#resumesFrom(block)) continue;
        this.add(role, block);
        for (const tool of toolsLoadedBy(block, body)) this.#extend(reader.factsOf(tool).digest);
      }
    }
  }

  /** The signature for thinking that comes next. */
  sign(thinking: string): string {
    return [MARK, this.#prefix, this.#previous ?? "", textId(thinking)].join(".");
  }

  /** The signature for a summary of the whole conversation so far. */
  signSummary(summary: string): string {
    return [MARK, this.#prefix, this.#start, textId(summary)].join(".");
  }

  add(role: string, block: WireBlock): void {
    if (block.type === "thinking") this.#previous = textId(block.signature);
    if (!isThinking(block) && !isBlankText(block)) this.#extend(role + this.#reader.factsOf(block).digest);
  }

  #extend(digest: string): void {
    this.#prefix = textId(this.#prefix + digest);
  }

  /** A signed summary stands for the messages that it replaced, so long as the prompt and the tools are the same. */
  #resumesFrom({ content, signature }: Readonly<Record<string, unknown>>): boolean {
    const [mark, prefix = "", start, text] = String(signature).split(".");
    if (mark !== MARK) return false;
    if (text !== textId(String(content))) throw new InvalidRequest("Invalid `signature` in `compaction` block");
    if (start === this.#start) this.#prefix = prefix;
    return start === this.#start;
  }

  #check({ thinking, signature }: ThinkingBlock, place: string, isEnforced: boolean): void {
    if (!signature) throw new InvalidRequest(`${place}: Invalid \`signature\` in \`thinking\` block`);
    const [mark, prefix, previous, text] = signature.split(".");
    if (mark !== MARK) return;
    if (text !== textId(thinking)) {
      throw new InvalidRequest(`${place}: \`thinking\` blocks in the latest assistant message cannot be modified`);
    }
    // The oldest thinking may be left out, so the first that is present may have had any predecessor.
    const followsOn = this.#previous === undefined || this.#previous === previous;
    if (!isEnforced || (followsOn && prefix === this.#prefix)) return;
    throw new InvalidRequest(
      `${place}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
    );
  }
}
