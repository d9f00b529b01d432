import { createHash, type Hash } from "node:crypto";
import { isBlankText, isThinking, type ThinkingBlock } from "@halyard/core";
import type { BlockReader } from "./block-facts.js";
import { blocksOf, InvalidRequest, type WireBlock, type WireBody } from "./wire.js";

const MARK = "sim";

const short = (hash: Hash): string => hash.digest("base64url").slice(0, 16);
const textId = (thinking: string): string => short(createHash("sha1").update(thinking));

/**
 * Walks a conversation as the API does when it checks signatures. One covers the system prompt, the
 * loaded tools, all content before it, and which thinking came last. Other servers' signatures pass.
 */
export class ThinkingBinding {
  readonly #reader: BlockReader;
  readonly #prefix = createHash("sha1");
  #previous: string | undefined;

  /** Throws `InvalidRequest` at the first thinking that is out of place. */
  constructor(body: WireBody, reader: BlockReader, isEnforced: boolean) {
    this.#reader = reader;
    const loaded = (body.tools ?? []).filter((tool) => !tool.defer_loading);
    for (const part of [...loaded, ...blocksOf(body.system)]) this.#prefix.update(reader.factsOf(part).digest);
    for (const [index, { role, content }] of body.messages.entries()) {
      for (const [at, block] of blocksOf(content).entries()) {
        if (block.type === "thinking") this.#check(block, `messages.${index}.content.${at}`, isEnforced);
        this.add(role, block);
      }
    }
  }

  /** The signature for thinking that comes next. */
  sign(thinking: string): string {
    return [MARK, short(this.#prefix.copy()), this.#previous ?? "", textId(thinking)].join(".");
  }

  add(role: string, block: WireBlock): void {
    if (block.type === "thinking") this.#previous = textId(block.signature);
    if (!isThinking(block) && !isBlankText(block)) this.#prefix.update(role + this.#reader.factsOf(block).digest);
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
    if (!isEnforced || (followsOn && prefix === short(this.#prefix.copy()))) return;
    throw new InvalidRequest(
      `${place}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
    );
  }
}
