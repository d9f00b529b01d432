/** Whether two lists hold the very same items, in the same order. */
export function haveSameItems(a: readonly unknown[], b: readonly unknown[] | undefined): boolean {
  return a === b || (a.length === b?.length && a.every((item, at) => item === b[at]));
}
