const NEWLINE = 10;
/** A gap is widened by up to this much on each side, to take whole lines. */
const MAX_PART_LINE_BYTES = 1024;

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
    const text = this.hasOverflowed ? this.#aroundGap() : Buffer.concat([...this.#head, ...this.#tail]).toString();
    this.#head = [];
    this.#tail = [];
    this.#headBytes = this.#tailBytes = this.#omittedBytes = 0;
    return text;
  }

  /** Part of a line can be part of a secret, which redaction would not recognise. */
  #aroundGap(): string {
    const [head, tail] = [Buffer.concat(this.#head), Buffer.concat(this.#tail)];
    const [lastNewline, firstNewline] = [head.lastIndexOf(NEWLINE), tail.indexOf(NEWLINE)];
    const headEnd = lastNewline >= 0 && head.length - lastNewline <= MAX_PART_LINE_BYTES ? lastNewline : head.length;
    const tailStart = firstNewline < Math.min(MAX_PART_LINE_BYTES, tail.length - 1) ? firstNewline + 1 : 0;
    const gap = `[${this.#omittedBytes + head.length - headEnd + tailStart} bytes of output are left out here.]`;
    return [head.toString("utf8", 0, headEnd), gap, tail.toString("utf8", tailStart)].join("\n");
  }

  #trimTail(): void {
    const excess = this.#tailBytes - this.#halfBytes;
    if (excess <= 0) return;
    this.#tail = [Buffer.concat(this.#tail).subarray(excess)];
    this.#tailBytes -= excess;
    this.#omittedBytes += excess;
  }
}
