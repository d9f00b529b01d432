import { readdirSync, statSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { unlessMissing } from "@halyard/tools";
import picomatch from "picomatch";

/** Large, and not where people keep what they protect. A pattern that names one still reaches into it. */
const NOT_SEARCHED = ["node_modules", ".git"];
const MAX_FOLDERS_SEARCHED = 50_000;
/** The calls are synchronous, at a fraction of the cost, so the host gets a turn after this long. */
const MAX_BLOCKING_MS = 5;
/** On the coarsest file systems, two changes this close together can leave the same time. */
const TIME_GRAIN_MS = 2000;

/** What one folder holds. */
interface Listing {
  /** Changes with the names in the folder. Missing if the folder had changed too lately to be sure of that. */
  readonly stamp?: string | undefined;
  readonly matches: readonly string[];
  readonly folders: readonly string[];
}

const CLOSED: Listing = { matches: [], folders: [] };

/** Finds what globs match below a folder, time after time. Only the folders that have changed are read again. */
export class TreeSearch {
  readonly #root: string;
  readonly #globs: readonly string[];
  readonly #maxDepth: number;
  readonly #skipped: readonly string[];
  readonly #tests: readonly ((path: string, name: string) => boolean)[];
  #listings: ReadonlyMap<string, Listing> = new Map();

  constructor(root: string, globs: readonly string[], ignoresCase: boolean) {
    this.#root = root.replace(/\/$/, "");
    this.#globs = globs;
    this.#maxDepth = Math.max(...globs.map((glob) => (glob.includes("**") ? Infinity : glob.split("/").length)));
    this.#skipped = NOT_SEARCHED.filter((name) => !globs.some((glob) => glob.includes(name)));
    this.#tests = globs.map((glob) => {
      // Most rules name a file at any depth, and a name is far cheaper to match than a path.
      const name = /^\*\*\/([^/]+)$/.exec(glob)?.[1];
      const options = { dot: true, nobrace: true, noextglob: true, nonegate: true, nocase: ignoresCase };
      const expression = picomatch.makeRe((name ?? glob).replace(/[()|]/g, "\\$&"), options);
      return (path, entryName) => expression.test(name === undefined ? path.slice(this.#root.length + 1) : entryName);
    });
  }

  /** The absolute paths of the matches that are `isWanted`. What lies inside one is left out. */
  async matches(isWanted: (path: string) => boolean): Promise<string[]> {
    const found = new Set<string>();
    const listings = new Map<string, Listing>();
    const queue = [{ folder: this.#root, depth: 1 }];
    let busySince = performance.now();
    for (const { folder, depth } of queue) {
      const listing = this.#listingOf(folder);
      // A folder that cannot be listed may hold a match, and a command could make it readable again.
      if (listing === CLOSED) found.add(folder);
      if (listings.set(folder, listing).size > MAX_FOLDERS_SEARCHED) throw this.#tooLarge();
      for (const path of listing.matches) if (isWanted(path)) found.add(path);
      for (const inner of depth < this.#maxDepth ? listing.folders : []) {
        if (!found.has(inner)) queue.push({ folder: inner, depth: depth + 1 });
      }
      if (performance.now() - busySince < MAX_BLOCKING_MS) continue;
      await setImmediate();
      busySince = performance.now();
    }
    this.#listings = listings;
    return [...found];
  }

  #listingOf(folder: string): Listing {
    try {
      const { ino, ctimeMs } = statSync(`${folder}/`);
      // No command can set this time back, as it can the time of modification.
      const stamp = `${ino} ${ctimeMs}`;
      const known = this.#listings.get(folder);
      if (known?.stamp === stamp) return known;
      return { stamp: Date.now() - ctimeMs > TIME_GRAIN_MS ? stamp : undefined, ...this.#read(folder) };
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EACCES") return CLOSED;
      return unlessMissing(error as NodeJS.ErrnoException) ?? { matches: [], folders: [] };
    }
  }

  #read(folder: string): Listing {
    const [matches, folders]: [string[], string[]] = [[], []];
    for (const entry of readdirSync(`${folder}/`, { withFileTypes: true })) {
      const path = `${folder}/${entry.name}`;
      if (this.#tests.some((test) => test(path, entry.name))) matches.push(path);
      if (entry.isDirectory() && !this.#skipped.includes(entry.name)) folders.push(path);
    }
    return { matches, folders };
  }

  #tooLarge(): Error {
    const search = `over ${MAX_FOLDERS_SEARCHED} folders of ${this.#root || "/"} for ${this.#globs.join(", ")}`;
    return new Error(`The sandbox would have to search ${search}. Narrow those rules.`);
  }
}
