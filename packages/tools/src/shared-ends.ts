/** Compared natively, so that only the block with the first difference is gone through byte by byte. */
const BLOCK_BYTES = 4096;

/** How many bytes two contents have in common at their start, and at the end of what remains. */
export function sharedEnds(a: Uint8Array, b: Uint8Array): { head: number; tail: number } {
  const shortest = Math.min(a.length, b.length);
  const isSameBlock = (inA: number, inB: number): boolean =>
    Buffer.compare(a.subarray(inA, inA + BLOCK_BYTES), b.subarray(inB, inB + BLOCK_BYTES)) === 0;
  let head = 0;
  while (head + BLOCK_BYTES <= shortest && isSameBlock(head, head)) head += BLOCK_BYTES;
  while (head < shortest && a[head] === b[head]) head++;
  let tail = 0;
  for (
    let next = BLOCK_BYTES;
    head + next <= shortest && isSameBlock(a.length - next, b.length - next);
    next += BLOCK_BYTES
  ) {
    tail = next;
  }
  while (head + tail < shortest && a[a.length - tail - 1] === b[b.length - tail - 1]) tail++;
  return { head, tail };
}
