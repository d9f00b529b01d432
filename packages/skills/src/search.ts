import type MiniSearch from "minisearch";
import { type Invocable, isContributed } from "./skill.js";

const MAX_RESULTS = 5;
const MAX_QUERY_CHARS = 2000;
/** Of the best score. Below it, a match is mostly on common words. */
const MIN_RELATIVE_SCORE = 0.4;
const FILLER = new Set(
  "a an and are as at be by can do for from how i in is it me my of on or please that the this to use we what when with you".split(
    " ",
  ),
);

/** Keyword search over names and descriptions. The index is built in slices, at first use. */
export class SkillSearch {
  readonly #entries: readonly Invocable[];
  #index: Promise<MiniSearch> | undefined;

  constructor(entries: readonly Invocable[]) {
    this.#entries = entries;
  }

  async relevantTo(text: string): Promise<Invocable[]> {
    this.#index ??= this.#build();
    const results = (await this.#index).search(text.slice(0, MAX_QUERY_CHARS));
    const floor = (results[0]?.score ?? 0) * MIN_RELATIVE_SCORE;
    return results.slice(0, MAX_RESULTS).flatMap(({ id, score }) => (score >= floor && this.#entries[id]) || []);
  }

  async #build(): Promise<MiniSearch> {
    const { default: Index } = await import("minisearch");
    const index = new Index({
      fields: ["name", "about"],
      processTerm: (term) => (FILLER.has(term.toLowerCase()) ? null : term.toLowerCase().replace(/(?<=\w{3})s$/, "")),
      searchOptions: { boost: { name: 2 }, prefix: (term) => term.length > 3 },
    });
    const documents = this.#entries.map((entry, id) => {
      const about = `${entry.description} ${(!isContributed(entry) && entry.whenToUse) || ""}`;
      return { id, name: entry.name, about };
    });
    await index.addAllAsync(documents, { chunkSize: 250 });
    return index;
  }
}
