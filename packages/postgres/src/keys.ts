import { createHash } from "node:crypto";
import type { SessionKey } from "@halyard/core";

/** Names are stored as hashes, since an index takes neither long text nor NUL. */
export function hashOf(...names: readonly string[]): string {
  return createHash("sha256").update(JSON.stringify(names)).digest("hex").slice(0, 32);
}

export function keyOf({ tenant, id }: SessionKey): string {
  return hashOf(tenant, id);
}
