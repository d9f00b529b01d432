import {
  type Awaitable,
  afterRun,
  type Extension,
  messageOf,
  observe,
  on,
  type Projection,
  type PromptSection,
  prepare,
  promptSections,
  type RunScope,
  systemClock,
  textOf,
  warning,
  withSequel,
} from "@halyard/core";
import { tools } from "@halyard/tools";
import { consolidateIfDue, extract } from "./curation.js";
import { type FrontmatterReader, MemoryFolder } from "./memory-folder.js";
import { memoryTool } from "./memory-tool.js";
import { Recall } from "./recall.js";

export interface MemoryConfig {
  /** The folder that a run remembers in, or `undefined` for none. */
  readonly folderOf: (run: RunScope) => Awaitable<string | undefined>;
  readonly readFrontmatter: FrontmatterReader;
  /** Whether memories are extracted and consolidated after runs. */
  readonly extract: boolean;
}

const MAX_OPEN_FOLDERS = 100;
const MAX_CONVERSATION_CHARS = 40_000;
/** How long `close` waits for memories that are still being extracted. */
const CLOSE_WAIT_MS = 20_000;

/** Memory between sessions: the index, recall, the Memory tool, and upkeep after a run. */
export function longTermMemory(config: MemoryConfig): Extension {
  const folders = new Map<string, MemoryFolder>();
  const upkeep = new Set<Promise<void>>();
  const closing = new AbortController();

  const open = (path: string): MemoryFolder => {
    const folder = folders.get(path) ?? new MemoryFolder(path, config.readFrontmatter);
    folders.delete(path);
    folders.set(path, folder);
    for (const oldest of [...folders.keys()].slice(0, -MAX_OPEN_FOLDERS)) folders.delete(oldest);
    return folder;
  };
  const folderOf = (run: RunScope): Promise<MemoryFolder | undefined> =>
    run.local(folders, async () => {
      const path = await config.folderOf(run);
      return path === undefined ? undefined : open(path);
    });
  const recallOf = (run: RunScope): Recall => run.local(Recall, () => new Recall(run));

  const toolList = [memoryTool(folderOf)];
  const indexSection: PromptSection = {
    name: "memory",
    placement: "reminder",
    async render(run) {
      const index = await (await folderOf(run))?.index();
      return index && `Your memory index, from earlier sessions. Read an entry with the Memory tool.\n\n${index}`;
    },
  };

  function startUpkeep(folder: MemoryFolder, text: string, run: RunScope): void {
    const work = withSequel(run, closing.signal, async (sequel) => {
      try {
        await extract(folder, text, sequel);
        await consolidateIfDue(folder, sequel);
      } catch (error) {
        sequel.emit(warning("memory_not_updated", `Memory was not updated: ${messageOf(error)}`));
      }
    }).finally(() => upkeep.delete(work));
    upkeep.add(work);
  }

  return {
    name: "memory",
    projections: [conversation],
    handlers: [
      on(tools, async (run) => ((await folderOf(run)) ? toolList : NO_TOOLS)),
      on(promptSections, () => [indexSection]),
      on(observe, (event, run) => {
        if (event.type === "message" && event.origin === "user")
          recallOf(run).start(folderOf(run), textOf(event.message.content, "\n"));
      }),
      on(prepare, (_, run) => ({ append: recallOf(run).take() })),
      on(afterRun, async ({ status }, run) => {
        const { said, hasSaved } = run.view.state(conversation);
        const isWorthReading = config.extract && status === "completed" && !hasSaved && !run.view.setup?.parentId;
        const folder = isWorthReading && (await folderOf(run));
        if (folder) startUpkeep(folder, abridged(said.join("")), run);
        return undefined;
      }),
    ],
    async close() {
      const cancelTimer = systemClock.setTimer(CLOSE_WAIT_MS, () => closing.abort());
      await Promise.allSettled(upkeep);
      cancelTimer();
    },
  };
}

const NO_TOOLS = [] as const;

/**
 * What the user and the model said in the latest run, also before a pause or a crash. Tool output stays out, so
 * that a web page cannot plant a memory.
 */
const conversation: Projection<{ readonly said: string[]; hasSaved: boolean }> = {
  initial: () => ({ said: [], hasSaved: false }),
  fold(state, entry) {
    if (entry.type === "run_started") return conversation.initial();
    if (entry.type === "tool_finished") state.hasSaved ||= entry.toolName === "Memory" && entry.content === "Saved.";
    if (entry.type !== "message" || entry.origin === "harness") return state;
    const text = textOf(entry.message.content, "\n");
    if (text !== "") state.said.push(`${entry.message.role}: ${text}\n\n`);
    return state;
  },
};

function abridged(text: string): string {
  const half = MAX_CONVERSATION_CHARS / 2;
  return text.length > MAX_CONVERSATION_CHARS ? `${text.slice(0, half - 5)}\n[…]\n${text.slice(-half)}` : text;
}
