import { createHash } from "node:crypto";

const HASH_CHARS = 8;

export function nameSafe(name: string): string {
  return name.replace(/[^\w-]/g, "_");
}

/** The name that rules and commands use. */
export function plainName(server: string, name: string): string {
  return `mcp__${nameSafe(server)}__${nameSafe(name)}`;
}

/**
 * Gives each of `originals` a valid name of its own, whatever their order. One that had to change gives way
 * to one that did not, and is told apart by a hash of what it was.
 */
export function distinctNames(
  originals: readonly string[],
  plain: (original: string) => string,
  { maxLength, isUnchanged }: { readonly maxLength: number; readonly isUnchanged: (original: string) => boolean },
): (original: string) => string {
  const claims = new Map<string, number>();
  for (const name of originals.map(plain)) claims.set(name, (claims.get(name) ?? 0) + 1);
  return (original) => {
    const name = plain(original);
    if (name !== "" && name.length <= maxLength && (claims.get(name) === 1 || isUnchanged(original))) return name;
    const hash = createHash("sha256").update(`${name}\n${original}`).digest("hex").slice(0, HASH_CHARS);
    return `${name.slice(0, maxLength - HASH_CHARS - 1)}_${hash}`;
  };
}

export function exposedNames(
  server: string,
  originals: readonly string[],
  maxLength: number,
): (name: string) => string {
  const isUnchanged = (original: string): boolean => nameSafe(original) === original;
  return distinctNames(originals, (original) => plainName(server, original), { maxLength, isUnchanged });
}
