import {
  AgentError,
  collectAnswers,
  type Extension,
  messageOf,
  type RunScope,
  type ToolDefinition,
} from "@halyard/core";
import { sessionContext } from "./context.js";
import { callToolTool } from "./dispatch.js";
import { tools as toolsPoint, withholdTool } from "./points.js";
import { readResultTool } from "./read-result.js";
import { type CompiledSchema, compileSchema } from "./schema.js";
import { type AnyTool, checkTool, isServerTool, type Tool } from "./tool.js";
import { toolNews } from "./tool-news.js";
import { expectsLateTools, isDeferrable, namesInBrief, toolSearchTool } from "./tool-search.js";

interface Listing {
  readonly lists: readonly (readonly AnyTool[])[];
  readonly byName: ReadonlyMap<string, AnyTool>;
  /** The tools that decide for themselves, at any moment, whether they are enabled. */
  readonly switchable: readonly AnyTool[];
}

/** Finds the tools that today's code offers a run. Each schema is compiled once, on first use. */
export class ToolRegistry {
  readonly #fixed: readonly AnyTool[];
  readonly #schemas = new WeakMap<Tool, Promise<CompiledSchema>>();
  readonly #searchTool = toolSearchTool(async (run) => {
    const available = await this.available(run);
    return new Map(available.map(({ name, searchHint }) => [name, typeof searchHint === "string" ? searchHint : ""]));
  });
  readonly #builtIn = [readResultTool, this.#searchTool, callToolTool];
  readonly #fixedListing: Listing;

  constructor(fixed: readonly AnyTool[]) {
    this.#fixed = fixed;
    this.#fixedListing = this.#listingOf([fixed]);
  }

  /** Whether the run's tools may differ from when this was last asked, or from when the run described them. */
  async hasChanged(run: RunScope): Promise<boolean> {
    const listing = await this.#listed(run);
    const version = [listing, ...listing.switchable.map((tool) => isAvailable(tool, run))];
    const seen = run.local(toolNews, (): { version: readonly unknown[] } => ({ version: [] }));
    const isSame = version.every((part, index) => part === seen.version[index]);
    seen.version = version;
    return !isSame;
  }

  /** The extension that keeps the model up to date with these tools. */
  news(): Extension {
    return toolNews(this);
  }

  isBuiltIn({ name }: { readonly name: string }): boolean {
    return this.#builtIn.some((tool) => tool.name === name);
  }

  async available(run: RunScope): Promise<AnyTool[]> {
    const tools = [...(await this.#listed(run)).byName.values()].filter((tool) => isAvailable(tool, run));
    // The tool list cannot change once it is sent, so the way to later tools must be in it from the start.
    const hasSearch = run.view.prompt
      ? run.view.tools.loaded.some(({ name }) => name === this.#searchTool.name)
      : tools.some(isDeferrable) || run.handlers(expectsLateTools).some((expects) => expects(run));
    return hasSearch ? tools : tools.filter((tool) => tool !== this.#searchTool && tool !== callToolTool);
  }

  async find(name: string, run: RunScope): Promise<Tool | undefined> {
    const tool = (await this.#listed(run)).byName.get(name);
    return tool && !isServerTool(tool) && isAvailable(tool, run) ? (tool as Tool) : undefined;
  }

  /** Sorted by name, so that the order in which tools were added or servers answered cannot break the cache. */
  async describe(run: RunScope): Promise<ToolDefinition[]> {
    await this.hasChanged(run);
    const available = await this.available(run);
    if (available.every((tool) => tool === readResultTool || isServerTool(tool))) {
      return available.filter(isServerTool).sort(byName);
    }
    const deferred = available.includes(this.#searchTool) ? available.filter(isDeferrable).sort(byName) : [];
    const listed = deferred.length > 0 ? ` Not loaded: ${namesInBrief(deferred.map(({ name }) => name))}.` : "";
    const definitions = available.sort(byName).map(async (tool) => {
      if (tool === this.#searchTool) return this.definitionOf(tool, run, `${tool.description as string}${listed}`);
      const definition = await this.definitionOf(tool, run);
      return deferred.length > 0 && isDeferrable(tool) ? { ...definition, defer_loading: true } : definition;
    });
    return Promise.all(definitions);
  }

  /** `rendered` takes the place of the tool's own description. */
  async definitionOf(anyTool: AnyTool, run: RunScope, rendered?: string): Promise<ToolDefinition> {
    if (isServerTool(anyTool)) return anyTool;
    const tool = anyTool as Tool;
    const { name } = tool;
    const description = rendered ?? tool.description;
    const { model } = run;
    const { maxToolNameLength } = run.deps.modelFacts(model);
    if (name.length > maxToolNameLength) {
      const problem = `${model} takes names of up to ${maxToolNameLength} characters`;
      throw new AgentError("invalid_tool", `Tool "${name}": ${problem}. Shorten it.`);
    }
    const text = typeof description === "string" ? description : await description(sessionContext(run));
    return { name, description: text.toWellFormed(), input_schema: (await this.schemaOf(tool)).jsonSchema };
  }

  schemaOf(tool: Tool): Promise<CompiledSchema> {
    const schema = this.#schemas.get(tool) ?? compileInputSchema(tool);
    this.#schemas.set(tool, schema);
    return schema;
  }

  async #listed(run: RunScope): Promise<Listing> {
    const handlers = run.handlers(toolsPoint);
    if (handlers.length === 0) return this.#fixedListing;
    const lists = [this.#fixed, ...(await collectAnswers(handlers, run))];
    const fresh = (): { listing: Listing } => ({ listing: this.#fixedListing });
    // A child mostly has the same lists as its parent.
    const latest = run.local(this, () => ({ listing: run.parent?.local(this, fresh).listing ?? this.#fixedListing }));
    const known = latest.listing.lists;
    const isSame = (list: readonly AnyTool[], index: number): boolean =>
      list === known[index] ||
      (list.length === known[index]?.length && list.every((tool, at) => tool === known[index]?.[at]));
    if (lists.length !== known.length || !lists.every(isSame)) latest.listing = this.#listingOf(lists);
    return latest.listing;
  }

  #listingOf(lists: readonly (readonly AnyTool[])[]): Listing {
    const tools = lists.flat();
    for (const tool of tools) checkTool(tool);
    const switchable = tools.filter(({ isEnabled }) => typeof isEnabled === "function");
    return { lists, switchable, byName: indexByName([...tools, ...this.#builtIn]) };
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

async function compileInputSchema(tool: Tool): Promise<CompiledSchema> {
  const invalid = (problem: string, cause?: unknown): AgentError =>
    new AgentError("invalid_tool", `Tool "${tool.name}": \`inputSchema\` ${problem}`, { cause });
  const compiled = await compileSchema(tool.inputSchema).catch((error: unknown) => {
    throw invalid(`has no JSON Schema form: ${messageOf(error)}`, error);
  });
  const { type = "object", anyOf, oneOf, allOf } = compiled.jsonSchema;
  if (type !== "object" || anyOf || oneOf || allOf) {
    throw invalid("must describe one object. Put the value or the union in a property of it.");
  }
  return { ...compiled, jsonSchema: { type, ...compiled.jsonSchema } };
}
