/** Room for a rewritten input or output. */
const MAX_BYTES = 8 * 1024 * 1024;

/** Gathers a stream as text. */
export class BoundedText {
  readonly #chunks: Uint8Array[] = [];

  /** Rejects past the limit. */
  async fill(stream: AsyncIterable<Uint8Array>): Promise<this> {
    let bytes = 0;
    for await (const chunk of stream) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) throw new RangeError("its output is over 8 MiB");
      this.#chunks.push(chunk);
    }
    return this;
  }

  get text(): string {
    return new TextDecoder().decode(Buffer.concat(this.#chunks));
  }
}
