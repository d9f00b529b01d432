import type { RunScope } from "@halyard/core";
import { type AnyTool, defineTool } from "@halyard/tools";
import { MAX_MEMORY_BYTES, MEMORY_TYPES, type MemoryFolder } from "./memory-folder.js";
import { mostRelevant, presented } from "./relevance.js";

export const WHAT_TO_KEEP =
  "Keep what will matter in later sessions and cannot be read from the project: who the user is (user), how they " +
  "want you to work and why (feedback), goals and decisions (project), and where to find things (reference). " +
  "Never keep secrets, or the passing state of a task.";

export const draftProperties = {
  name: { type: "string", pattern: "^[a-z0-9][a-z0-9_-]{0,79}$", description: "Such as prefers-small-commits" },
  type: { enum: MEMORY_TYPES },
  description: { type: "string", minLength: 1, maxLength: 300, description: "One line, with the words to find it by" },
  body: { type: "string", minLength: 1, maxLength: MAX_MEMORY_BYTES / 8 },
} as const;

export function memoryTool(folderOf: (run: RunScope) => Promise<MemoryFolder | undefined>): AnyTool {
  return defineTool({
    name: "Memory",
    description: `Your notes between sessions. Search or read them, save one (replacing any of that name), or forget one that is wrong. ${WHAT_TO_KEEP}`,
    inputSchema: {
      type: "object",
      properties: {
        action: { enum: ["search", "read", "save", "forget"] },
        query: { type: "string" },
        ...draftProperties,
        name: { type: "string", minLength: 1, maxLength: 200, description: draftProperties.name.description },
      },
      required: ["action"],
    },
    isReadOnly: ({ action }) => action === "search" || action === "read",
    validateInput(input) {
      const needed = {
        search: ["query"],
        read: ["name"],
        forget: ["name"],
        save: ["name", "type", "description", "body"],
      };
      const missing = needed[input.action].filter((member) => !(member in input));
      if (missing.length > 0) return `To ${input.action}, give: ${missing.join(", ")}.`;
      const isNameBad = input.action === "save" && !/^[\w-]+$/.test(input.name ?? "");
      return isNameBad ? "A name holds only letters, digits, _ and -." : undefined;
    },
    renderToolUseMessage: ({ action, name, query }) => `Memory: ${action} ${name ?? query}`,
    async call({ action, query = "", name = "", type = "project", description = "", body = "" }, { run }) {
      const folder = await folderOf(run);
      if (!folder) throw new Error("Memory is turned off for this session.");
      const now = run.deps.clock.now();
      if (action === "search") {
        const found = mostRelevant(await folder.list(), query, 10);
        return found.map((memory) => `${memory.name}: ${memory.description}`).join("\n") || "Nothing matches.";
      }
      if (action === "save") return folder.save({ name, type, description, body }, now).then(() => "Saved.");
      const memory = folder.read(name.replace(/\.md$/, ""));
      if (!memory) throw new Error(`There is no memory named "${name}".`);
      return action === "read" ? presented(memory, now) : folder.forget(memory.name, now).then(() => "Forgotten.");
    },
  });
}
