import type { InputBlock, Json, JsonObject, RunScope, StateChanges } from "@halyard/core";
import { isInputBlock, isRecord, messageOf, reminderBlock, textBlock, warning } from "@halyard/core";
import { explainCall, hidePath, sessionContext, type Tool, type ToolContext } from "@halyard/tools";
import type { SkillHost } from "./skill.js";

const MAX_MENTIONS = 20;
const MAX_PATH_CHARS = 1024;
const CODE = /```[\s\S]*?(?:```|$)|`[^`\n]*`/g;
const MENTION = /(?<=^|[\s(])@(?:"([^"\n]+)"|((?:\\ |\S)+))/g;
const LINES = /#L(\d+)(?:-L?(\d+))?$/;

export interface Attached {
  readonly content: readonly InputBlock[];
  /** What the Read tool noted, such as that the file has been seen and so may be edited. */
  readonly state: StateChanges;
}

/** The files that `text` names with `@path`, read with the Read tool where the rules allow that without asking. */
export async function attachMentions(text: string, host: SkillHost, run: RunScope): Promise<Attached> {
  const mentions = mentionsIn(text);
  if (mentions.length === 0) return { content: [], state: {} };
  if (mentions.length > MAX_MENTIONS) {
    run.emit(warning("mention_refused", `Only the first ${MAX_MENTIONS} of ${mentions.length} mentions are read.`));
  }
  const read = await host.tool("Read", run);
  const changes = new Map<string, Json>();
  const context = contextFor(run, changes);
  const blocks = await Promise.all(
    mentions.slice(0, MAX_MENTIONS).map(async (mention) => {
      const input = readInput(mention);
      const verdict = await explainCall(read, input, host.registry, run);
      if (verdict.behavior === "allow") return contentOf(mention, read, input, context);
      const message = `@${mention} is not attached. ${verdict.reason}`;
      run.emit(warning("mention_refused", message));
      return [reminderBlock(message)];
    }),
  );
  return { content: blocks.flat(), state: Object.fromEntries(changes) };
}

function mentionsIn(text: string): string[] {
  if (!text.includes("@")) return [];
  const found = [...text.replace(CODE, " ").matchAll(MENTION)].map(
    ([, quoted, bare = ""]) => quoted ?? bare.replace(/[.,;:!?)'"]{1,8}$/, "").replaceAll("\\ ", " "),
  );
  return [...new Set(found)].filter((path) => path !== "" && path.length <= MAX_PATH_CHARS);
}

function readInput(mention: string): JsonObject {
  const [, first, last = first] = LINES.exec(mention) ?? [];
  if (first === undefined) return { file_path: mention };
  const limit = Math.max(1, Number(last) - Number(first) + 1);
  return { file_path: mention.replace(LINES, ""), offset: Number(first), limit };
}

async function contentOf(mention: string, read: Tool, input: JsonObject, context: ToolContext): Promise<InputBlock[]> {
  try {
    const returned = await read.call(input, context);
    if (isRecord(returned) && returned.isError) throw new Error(String(returned.content));
    const content = isRecord(returned) ? returned.content : returned;
    const heading = `The file ${mention}, which is mentioned above:`;
    if (!Array.isArray(content)) return [textBlock(`${heading}\n${String(content)}`)];
    return [textBlock(heading), ...content.filter(isInputBlock)];
  } catch (error) {
    // A word without a dot or a slash is most likely a person's handle.
    if (/[./]/.test(mention)) context.run.emit(warning("mention_unread", `@${mention}: ${messageOf(error)}`));
    return [];
  }
}

function contextFor(run: RunScope, changes: Map<string, Json>): ToolContext {
  return {
    ...sessionContext(run),
    signal: run.signal,
    toolUseId: "mention",
    idempotencyKey: run.deps.newId(),
    progress: () => {},
    state: {
      get: (key) => changes.get(key) ?? run.view.values.get(key),
      set: (key, value) => void changes.set(key, value),
    },
    canRead: (path) => !run.handlers(hidePath).some((hides) => hides(path, run)),
  };
}
