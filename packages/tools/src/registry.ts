import type { Awaitable, Extension, RunScope, ToolDefinition } from "@halyard/core";
import { AgentError, andThen, collectAnswers, haveSameItems, mapTogether } from "@halyard/core";
import { sessionContext } from "./context.js";
import { Definitions } from "./definitions.js";
import { callToolTool } from "./dispatch.js";
import { tools as toolsPoint, withholdTool } from "./points.js";
import { readResultTool } from "./read-result.js";
import { type AnyTool, checkTool, isServerTool, type Tool } from "./tool.js";
import { toolNews } from "./tool-news.js";
import { expectsLateTools, isDeferrable, namesInBrief, toolSearchTool } from "./tool-search.js";

interface Listing {
  /** The extensions' answers that it was made from. */
  readonly lists: readonly (readonly AnyTool[])[];
  readonly all: readonly AnyTool[];
  readonly byName: ReadonlyMap<string, AnyTool>;
  /** The tools that decide for themselves, at any moment, whether they are enabled. */
  readonly switchable: readonly AnyTool[];
}

/** What a run knows of its tools. */
interface Known {
  listing: Listing;
  /** As `hasChanged` last saw them. */
  version: readonly unknown[];
}

/** Finds the tools that today's code offers a run. */
export class ToolRegistry {
  readonly definitions = new Definitions();
  readonly #fixed: readonly AnyTool[];
  readonly #searchTool = toolSearchTool(async (run) => {
    const available = await this.available(run);
    return new Map(available.map(({ name, searchHint }) => [name, typeof searchHint === "string" ? searchHint : ""]));
  });
  readonly #builtIn = [readResultTool, this.#searchTool, callToolTool];
  /** Most runs have the same tools as the one before. */
  #latestListing: Listing;

  constructor(fixed: readonly AnyTool[]) {
    this.#fixed = fixed;
    this.#latestListing = this.#listingOf([]);
  }

  /** Whether the run's tools may differ from when this was last asked, or from when the run described them. */
  hasChanged(run: RunScope): Awaitable<boolean> {
    return andThen(this.#listed(run), (listing) => this.#notice(listing, run));
  }

  /** The extension that keeps the model up to date with these tools. */
  news(): Extension {
    return toolNews(this);
  }

  isBuiltIn({ name }: { readonly name: string }): boolean {
    return this.#builtIn.some((tool) => tool.name === name);
  }

  async available(run: RunScope): Promise<AnyTool[]> {
    return this.#availableIn(await this.#listed(run), run);
  }

  find(name: string, run: RunScope): Awaitable<Tool | undefined> {
    return andThen(this.#listed(run), ({ byName }) => {
      const tool = byName.get(name);
      return tool && !isServerTool(tool) && isAvailable(tool, run) ? (tool as Tool) : undefined;
    });
  }

  /** Sorted by name, so that the order in which tools were added or servers answered cannot break the cache. */
  async describe(run: RunScope): Promise<readonly ToolDefinition[]> {
    const { definitions } = this;
    const listing = await this.#listed(run);
    this.#notice(listing, run);
    const available = this.#availableIn(listing, run).sort(byName);
    if (available.every((tool) => tool === readResultTool || isServerTool(tool))) return available.filter(isServerTool);

    const deferred = available.includes(this.#searchTool) ? available.filter(isDeferrable) : [];
    if (deferred.length === 0)
      return definitions.shared(await mapTogether(available, (tool) => definitions.of(tool, run)));
    const notLoaded = namesInBrief(deferred.map(({ name }) => name));
    const searchText = `${this.#searchTool.description as string} Not loaded: ${notLoaded}.`;
    return mapTogether(available, (tool) =>
      andThen(definitions.of(tool, run, tool === this.#searchTool ? searchText : undefined), (definition) =>
        isDeferrable(tool) ? { ...definition, defer_loading: true } : definition,
      ),
    );
  }

  #availableIn({ all }: Listing, run: RunScope): AnyTool[] {
    const tools = all.filter((tool) => isAvailable(tool, run));
    // The tool list cannot change once it is sent, so the way to later tools must be in it from the start.
    const hasSearch = run.view.prompt
      ? run.view.tools.loaded.some(({ name }) => name === this.#searchTool.name)
      : tools.some(isDeferrable) || run.handlers(expectsLateTools).some((expects) => expects(run));
    return hasSearch ? tools : tools.filter((tool) => tool !== this.#searchTool && tool !== callToolTool);
  }

  /** Whether this differs from what was noticed before. */
  #notice(listing: Listing, run: RunScope): boolean {
    const known = this.#knownTo(run);
    const before = known.version;
    known.version = [listing, ...listing.switchable.map((tool) => isAvailable(tool, run))];
    return !haveSameItems(known.version, before);
  }

  #listed(run: RunScope): Awaitable<Listing> {
    return andThen(collectAnswers(run.handlers(toolsPoint), run), (lists) => {
      const known = this.#knownTo(run);
      const earlier = known.listing.lists;
      const isSame = lists.length === earlier.length && lists.every((list, at) => haveSameItems(list, earlier[at]));
      if (!isSame) known.listing = this.#latestListing = this.#listingOf(lists);
      return known.listing;
    });
  }

  #knownTo(run: RunScope): Known {
    return run.local(this, this.#firstKnown);
  }

  readonly #firstKnown = ({ parent }: RunScope): Known => ({
    listing: parent ? this.#knownTo(parent).listing : this.#latestListing,
    version: [],
  });

  #listingOf(lists: readonly (readonly AnyTool[])[]): Listing {
    const tools = [this.#fixed, ...lists].flat();
    for (const tool of tools) checkTool(tool);
    const switchable = tools.filter(({ isEnabled }) => typeof isEnabled === "function");
    const byName = indexByName([...tools, ...this.#builtIn]);
    return { lists, all: [...byName.values()], byName, switchable };
  }
}

function indexByName(tools: readonly AnyTool[]): Map<string, AnyTool> {
  const byName = new Map<string, AnyTool>();
  for (const tool of tools) {
    if ((byName.get(tool.name) ?? tool) !== tool) {
      throw new AgentError("invalid_tool", `Two tools are named "${tool.name}". Rename one of them.`);
    }
    byName.set(tool.name, tool);
  }
  return byName;
}

function isAvailable(tool: AnyTool, run: RunScope): boolean {
  if (run.handlers(withholdTool).some((withholds) => withholds(tool, run))) return false;
  const isEnabled = isServerTool(tool) || ((tool as Tool).isEnabled ?? true);
  return typeof isEnabled === "function" ? isEnabled(sessionContext(run)) : isEnabled;
}

function byName(a: AnyTool, b: AnyTool): number {
  return a.name < b.name ? -1 : 1;
}
