import { isRecord, messageOf } from "@halyard/core";
import type { Client, Prompt, RequestOptions, StandardSchemaV1, Tool } from "@modelcontextprotocol/client";
import { type Skill, SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { type AdaptedSchema, adaptSchema } from "./input-schema.js";
import { clipped } from "./limits.js";

export const MAX_PAGES = 1000;
const MAX_TOOLS = 20_000;

export interface ListedTool extends AdaptedSchema {
  readonly name: string;
  readonly description: string;
  readonly definition: Tool;
  /** What its definition adds to a request. */
  readonly chars: number;
}

/** What a server offers. It is replaced whole, and only when something has changed. */
export interface Catalog {
  readonly instructions: string | undefined;
  readonly tools: readonly ListedTool[];
  readonly prompts: readonly Prompt[];
  readonly skills: readonly Skill[];
  readonly hasResources: boolean;
  readonly diagnostics: readonly string[];
}

// The client's own `listTools` refuses a whole list for one odd tool.
const ANY_OBJECT: StandardSchemaV1<unknown, Record<string, unknown>> = {
  "~standard": { version: 1, vendor: "halyard", validate: (value) => ({ value: isRecord(value) ? value : {} }) },
};

/** Rejects if the tools cannot be listed. A failure of the other lists costs only that list. */
export async function readCatalog(client: Client, options: RequestOptions): Promise<Catalog> {
  const diagnostics: string[] = [];
  const without = (what: string) => (error: unknown) => {
    diagnostics.push(`its ${what} could not be listed: ${clipped(messageOf(error), 500)}`);
    return [];
  };
  const capabilities = client.getServerCapabilities();
  const [definitions, prompts, skills] = await Promise.all([
    capabilities?.tools ? listTools(client, options) : [],
    client
      .listPrompts(undefined, { ...options, cacheMode: "bypass" })
      .then(({ prompts }) => prompts, without("prompts")),
    new SkillsClient(client, { skipInvalid: true }).list(undefined, options).then((listing) => {
      diagnostics.push(...listing.invalid.map(({ uri, reason }) => `the skill ${uri ?? ""} is left out: ${reason}`));
      return listing.skills;
    }, without("skills")),
  ]);
  const tools = new Map<string, ListedTool>();
  for (const definition of definitions) {
    const name = isRecord(definition) && typeof definition.name === "string" ? definition.name : "";
    try {
      if (name === "" || tools.has(name)) throw new Error(name ? "an earlier one has its name" : "it has no name");
      tools.set(name, listedTool(definition as Tool));
    } catch (error) {
      diagnostics.push(`the tool ${JSON.stringify(clipped(name, 200))} is left out: ${messageOf(error)}`);
    }
  }
  const instructions = client.getInstructions()?.trim();
  return {
    instructions: instructions ? clipped(instructions) : undefined,
    tools: [...tools.values()],
    prompts,
    skills,
    hasResources: capabilities?.resources !== undefined,
    diagnostics: diagnostics.sort(),
  };
}

async function listTools(client: Client, options: RequestOptions): Promise<unknown[]> {
  const tools: unknown[] = [];
  const cursors = new Set<string>();
  for (let params = {}; cursors.size < MAX_PAGES; ) {
    const page = await client.request({ method: "tools/list", params }, ANY_OBJECT, options);
    if (!Array.isArray(page.tools)) throw new Error("its answer to tools/list has no tools");
    if (tools.length + page.tools.length > MAX_TOOLS) throw new Error(`it lists more than ${MAX_TOOLS} tools`);
    tools.push(...page.tools);
    const cursor = page.nextCursor;
    if (typeof cursor !== "string" || cursor === "" || cursors.has(cursor)) return tools;
    cursors.add(cursor);
    params = { cursor };
  }
  throw new Error(`its tools take more than ${MAX_PAGES} pages`);
}

function listedTool({ name, title, description, inputSchema, annotations, execution }: Tool): ListedTool {
  if (execution?.taskSupport === "required") throw new Error("it runs only as an MCP task, which is not supported");
  const text = clipped([description, title].find((candidate) => typeof candidate === "string") ?? "");
  try {
    const adapted = adaptSchema(inputSchema);
    const chars = name.length + text.length + JSON.stringify(adapted.schema).length;
    // With an output schema, the client would discard the result of a call that has had its effect.
    return { ...adapted, name, description: text, chars, definition: { name, inputSchema, annotations } };
  } catch (cause) {
    throw new Error(`its input schema is of no use, since ${messageOf(cause)}`, { cause });
  }
}
