import type { ContentBlock, Message, RunScope } from "@halyard/core";
import { estimateTextTokens, pinnedKey, sentSections, textOf } from "@halyard/core";
import { clipped, toGetBack } from "./archive.js";
import type { Draft } from "./draft.js";

const MAX_EARLIER_REQUEST_TOKENS = 2000;
const REQUEST_HEAD_CHARS = 4000;

/** Something that must stay before the model word for word. */
export interface Keepsake {
  readonly heading: string;
  readonly text: string;
}

/** Instructions, and what features have pinned: skills, todos, the plan and discovered tools. */
export function standingTexts(run: RunScope): Keepsake[] {
  const prefix = pinnedKey("");
  const pinned = [...run.view.values].flatMap(([key, text]) =>
    key.startsWith(prefix) && typeof text === "string" && text !== ""
      ? { heading: key.slice(prefix.length), text }
      : [],
  );
  return [...sentSections(run).map(({ name, text }) => ({ heading: name, text })), ...pinned];
}

/** The user's own words. One that is too long to restate would undo the summary, so its start and a handle stand for it. */
export function userRequests(draft: Draft, maxTokens: number): Keepsake[] {
  const { first, run, latest } = draft.run.view.transcript.requests;
  const keepsake = (heading: string, content: readonly ContentBlock[] | undefined, limit: number): Keepsake[] => {
    const text = textOf(content ?? [], "\n");
    if (!content || text === "" || holds(draft.tail, text)) return [];
    if (estimateTextTokens(text) <= limit) return [{ heading, text }];
    const handle = draft.keep([{ role: "user", content }]);
    return [
      { heading, text: `${clipped(text, Math.min(REQUEST_HEAD_CHARS, limit))}\n[It goes on. ${toGetBack(handle)}]` },
    ];
  };
  return [
    ...keepsake(
      "The user's first request, which later ones may have replaced",
      first === run ? undefined : first,
      Math.min(maxTokens, MAX_EARLIER_REQUEST_TOKENS),
    ),
    ...keepsake("The user's request that began this task", run === latest ? undefined : run, maxTokens),
    ...keepsake("The user's latest request", latest, maxTokens),
  ];
}

export function holds(messages: readonly Message[], text: string): boolean {
  return messages.some(
    ({ content }) =>
      textOf(content, "\n").includes(text) ||
      content.some((block) => block.type === "tool_result" && textOf(block.content, "\n").includes(text)),
  );
}

export function restated(keepsakes: readonly Keepsake[]): string {
  return keepsakes.map(({ heading, text }) => `## ${heading}\n${text}`).join("\n\n");
}
