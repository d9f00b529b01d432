import type { RunScope } from "@halyard/core";
import { everything } from "./catalog.js";
import { type Listing, listingOf } from "./listing.js";
import { SkillSearch } from "./search.js";
import { type Invocable, isForModel, type SkillHost } from "./skill.js";

export interface Offer extends Listing {
  readonly entries: readonly Invocable[];
  readonly search: SkillSearch;
}

/** What the model is offered, worked out once for all runs that have the same skills. */
export function offers(host: SkillHost): (run: RunScope) => Promise<Offer> {
  const byOwnSkills = new WeakMap<object, Offer>();
  return async (run) => {
    const entries = await everything(host, run);
    const known = byOwnSkills.get(host.skills(run));
    if (known && isSame(known.entries, entries)) return known;
    const offer = { ...listingOf(entries), entries, search: new SkillSearch(entries.filter(isForModel)) };
    byOwnSkills.set(host.skills(run), offer);
    return offer;
  };
}

function isSame(a: readonly Invocable[], b: readonly Invocable[]): boolean {
  const isSameAt = (entry: Invocable, at: number): boolean =>
    entry.name === b[at]?.name && entry.description === b[at].description;
  return a === b || (a.length === b.length && a.every(isSameAt));
}
