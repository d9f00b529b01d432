import type { RunScope } from "@halyard/core";
import { defineTool } from "./tool.js";
import { loading } from "./tool-search.js";

/** The ids of other sessions whose handles this one inherited with its history, as a fork does. */
export const INHERITED_RESULTS_STATE_KEY = "inheritedResults";

/** Such a handle holds the JSON of an image or document block. */
const MEDIA_HANDLE_PREFIX = "media-";
/** Such a handle loads a tool that came late to a session which has no ToolSearch. */
export const TOOL_HANDLE_PREFIX = "tool-";
const DEFAULT_PAGE_CHARS = 20_000;
const MAX_PAGE_CHARS = 50_000;
const MAX_MATCHES = 50;
const MATCH_CONTEXT_CHARS = 120;

export const readResultTool = defineTool({
  name: "ReadResult",
  description:
    "Reads text or media that was stored under a handle instead of being shown in full. " +
    "Give `offset` to page through it, or `pattern` to find where some words occur.",
  inputSchema: {
    type: "object",
    properties: {
      handle: { type: "string" },
      offset: { type: "integer", minimum: 0, description: "The character to start at, from 0" },
      limit: { type: "integer", minimum: 1, description: `Characters to return, at most ${MAX_PAGE_CHARS}` },
      pattern: { type: "string", minLength: 1, maxLength: 1000, description: "Literal text, in any case" },
    },
    required: ["handle"],
  },
  isReadOnly: true,
  isClearable: ({ handle }) => !handle.startsWith(TOOL_HANDLE_PREFIX),
  alwaysLoad: true,
  maxResultSizeChars: Infinity,
  async call({ handle, offset = 0, limit = DEFAULT_PAGE_CHARS, pattern }, { run }) {
    const tool =
      handle.startsWith(TOOL_HANDLE_PREFIX) && run.view.tools.current.get(handle.slice(TOOL_HANDLE_PREFIX.length));
    if (tool) return loading([tool], run, `Call ${tool.name} by its name.`);
    const text = await findStored(run, handle);
    if (text === undefined) throw new Error(`Nothing is stored under the handle "${handle}" in this session.`);
    if (handle.startsWith(MEDIA_HANDLE_PREFIX)) return [JSON.parse(text) as unknown];
    if (offset > text.length) throw new Error(`The text has only ${text.length} characters.`);
    return pattern === undefined ? page(text, offset, Math.min(limit, MAX_PAGE_CHARS)) : search(text, offset, pattern);
  },
});

async function findStored({ store, session, view }: RunScope, handle: string): Promise<string | undefined> {
  const inherited = (view.values.get(INHERITED_RESULTS_STATE_KEY) ?? []) as readonly string[];
  for (const id of [session.id, ...inherited]) {
    const text = await store.getBlob({ tenant: session.tenant, id }, handle);
    if (text !== undefined) return text;
  }
  return undefined;
}

function page(text: string, offset: number, limit: number): string {
  const cut = Math.min(offset + limit, text.length);
  const splitsCharacter = (text.codePointAt(cut - 1) ?? 0) > 0xffff;
  const end = splitsCharacter ? cut + 1 : cut;
  const next = end < text.length ? `Go on with offset ${end}.` : "That is the end.";
  return [text.slice(offset, end), `[Characters ${offset} to ${end} of ${text.length}. ${next}]`].join("\n");
}

function search(text: string, offset: number, pattern: string): string {
  const literal = new RegExp(pattern.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  literal.lastIndex = offset;
  const found: string[] = [];
  for (const { index } of text.matchAll(literal)) {
    if (found.length === MAX_MATCHES) return [...found, `[More matches: search on with offset ${index}.]`].join("\n");
    const around = text.slice(Math.max(0, index - MATCH_CONTEXT_CHARS), index + MATCH_CONTEXT_CHARS);
    found.push(`offset ${index}: ${JSON.stringify(around)}`);
  }
  return found.length > 0 ? found.join("\n") : "No match.";
}
