/** Keeps the start and the end of a process's output, so that memory stays bounded however much it prints. */
export class OutputBuffer {
  readonly #halfBytes: number;
  #head: Uint8Array[] = [];
  #headBytes = 0;
  #tail: Uint8Array[] = [];
  #tailBytes = 0;
  #omittedBytes = 0;

  constructor(maxBytes: number) {
    this.#halfBytes = maxBytes / 2;
  }

  get hasOverflowed(): boolean {
    return this.#omittedBytes > 0;
  }

  add(chunk: Uint8Array): void {
    const forHead = chunk.subarray(0, this.#halfBytes - this.#headBytes);
    if (forHead.length > 0) this.#head.push(forHead);
    this.#headBytes += forHead.length;
    if (forHead.length === chunk.length) return;
    this.#tail.push(chunk.subarray(forHead.length));
    this.#tailBytes += chunk.length - forHead.length;
    if (this.#tailBytes > 2 * this.#halfBytes) this.#trimTail();
  }

  async fill(chunks: AsyncIterable<Uint8Array>): Promise<void> {
    try {
      for await (const chunk of chunks) this.add(chunk);
    } catch {
      // The stream is cut when its process is killed, and what came before still counts.
    }
  }

  /** What was added since the last call. Bytes that are not UTF-8 become U+FFFD. */
  take(): string {
    this.#trimTail();
    const gap = this.hasOverflowed
      ? [Buffer.from(`\n[${this.#omittedBytes} bytes of output are left out here.]\n`)]
      : [];
    const text = Buffer.concat([...this.#head, ...gap, ...this.#tail]).toString();
    this.#head = [];
    this.#tail = [];
    this.#headBytes = this.#tailBytes = this.#omittedBytes = 0;
    return text;
  }

  #trimTail(): void {
    const excess = this.#tailBytes - this.#halfBytes;
    if (excess <= 0) return;
    this.#tail = [Buffer.concat(this.#tail).subarray(excess)];
    this.#tailBytes -= excess;
    this.#omittedBytes += excess;
  }
}
