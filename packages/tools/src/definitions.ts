import type { Awaitable, RunScope, ToolDefinition } from "@halyard/core";
import { AgentError, andThen, haveSameItems, messageOf } from "@halyard/core";
import { sessionContext } from "./context.js";
import { type CompiledSchema, compileSchema } from "./schema.js";
import { type AnyTool, isServerTool, type Tool } from "./tool.js";

/** Enough for a parent and its kinds of subagent. */
const MAX_REMEMBERED_LISTS = 8;

/**
 * What the model is told of tools. Sessions that are told the same get the very same objects, so that
 * each schema is compiled once, and each list is serialised once.
 */
export class Definitions {
  readonly #schemas = new WeakMap<Tool, Awaitable<CompiledSchema>>();
  readonly #latest = new WeakMap<Tool, ToolDefinition>();
  readonly #lists: (readonly ToolDefinition[])[] = [];

  schemaOf(tool: Tool): Awaitable<CompiledSchema> {
    const known = this.#schemas.get(tool);
    if (known) return known;
    const compiling = compileInputSchema(tool).then((schema) => {
      this.#schemas.set(tool, schema);
      return schema;
    });
    this.#schemas.set(tool, compiling);
    return compiling;
  }

  /** `rendered` takes the place of the tool's own description. */
  of(anyTool: AnyTool, run: RunScope, rendered?: string): Awaitable<ToolDefinition> {
    if (isServerTool(anyTool)) return anyTool;
    const tool = anyTool as Tool;
    const { name } = tool;
    const { model } = run;
    const { maxToolNameLength } = run.deps.modelFacts(model);
    if (name.length > maxToolNameLength) {
      const problem = `${model} takes names of up to ${maxToolNameLength} characters`;
      throw new AgentError("invalid_tool", `Tool "${name}": ${problem}. Shorten it.`);
    }
    const description = rendered ?? tool.description;
    const text = typeof description === "string" ? description : description(sessionContext(run));
    return andThen(text, (ready) => this.#described(tool, ready));
  }

  /** An earlier list of the same definitions, or else this one. */
  shared(list: readonly ToolDefinition[]): readonly ToolDefinition[] {
    const known = this.#lists.find((other) => haveSameItems(other, list));
    if (known) return known;
    if (this.#lists.push(list) > MAX_REMEMBERED_LISTS) this.#lists.shift();
    return list;
  }

  #described(tool: Tool, text: string): Awaitable<ToolDefinition> {
    const latest = this.#latest.get(tool);
    if (latest?.description === text) return latest;
    return andThen(this.schemaOf(tool), ({ jsonSchema }) => {
      const definition = { name: tool.name, description: text.toWellFormed(), input_schema: jsonSchema };
      this.#latest.set(tool, definition);
      return definition;
    });
  }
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
