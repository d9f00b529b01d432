import { AgentError, collectAnswers, messageOf, type RunScope, type ToolDefinition } from "@halyard/core";
import { sessionContext } from "./context.js";
import { tools as toolsPoint, withholdTool } from "./points.js";
import { readResultTool } from "./read-result.js";
import { type CompiledSchema, compileSchema } from "./schema.js";
import { type AnyTool, checkTool, isServerTool, type Tool } from "./tool.js";

interface Listing {
  lists: readonly (readonly AnyTool[])[];
  byName: ReadonlyMap<string, AnyTool>;
}

/** Finds the tools that today's code offers a run. Each schema is compiled once, on first use. */
export class ToolRegistry {
  readonly #fixed: readonly AnyTool[];
  readonly #schemas = new WeakMap<Tool, Promise<CompiledSchema>>();

  constructor(fixed: readonly AnyTool[]) {
    indexByName(fixed);
    this.#fixed = fixed;
  }

  async available(run: RunScope): Promise<AnyTool[]> {
    return [...(await this.#listed(run)).values()].filter((tool) => isAvailable(tool, run));
  }

  async find(name: string, run: RunScope): Promise<Tool | undefined> {
    const tool = (await this.#listed(run)).get(name);
    return tool && !isServerTool(tool) && isAvailable(tool, run) ? (tool as Tool) : undefined;
  }

  /** Sorted by name, so that the order in which tools were added or servers answered cannot break the cache. */
  async describe(run: RunScope): Promise<ToolDefinition[]> {
    const available = await this.available(run);
    if (available.every((tool) => tool === readResultTool || isServerTool(tool))) {
      return available.filter(isServerTool).sort(byName);
    }
    return Promise.all(available.sort(byName).map((tool) => this.definitionOf(tool, run)));
  }

  async definitionOf(anyTool: AnyTool, run: RunScope): Promise<ToolDefinition> {
    if (isServerTool(anyTool)) return anyTool;
    const tool = anyTool as Tool;
    const { name, description } = tool;
    const { maxToolNameLength } = run.deps.modelFacts(run.settings.model);
    if (name.length > maxToolNameLength) {
      const problem = `${run.settings.model} takes names of up to ${maxToolNameLength} characters`;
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

  async #listed(run: RunScope): Promise<ReadonlyMap<string, AnyTool>> {
    const handlers = run.handlers(toolsPoint);
    const lists = [this.#fixed, ...(handlers.length > 0 ? await collectAnswers(handlers, run) : [])];
    const listing = run.local(this, (): Listing => ({ lists: [], byName: new Map() }));
    if (lists.some((list, index) => list !== listing.lists[index])) {
      listing.byName = indexByName([...lists.flat(), readResultTool]);
      listing.lists = lists;
    }
    return listing.byName;
  }
}

function indexByName(tools: readonly AnyTool[]): Map<string, AnyTool> {
  const byName = new Map<string, AnyTool>();
  for (const tool of tools) {
    checkTool(tool);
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
