import type { ContentBlock, EntryDraft, Failure, Message } from "@halyard/core";
import {
  estimateTextTokens,
  firstAnswer,
  messageOf,
  reachMilestone,
  reminder,
  reminderBlock,
  sessionNotes,
  textBlock,
} from "@halyard/core";
import { toGetBack } from "./archive.js";
import { cutPlaces, Draft } from "./draft.js";
import type { Limits } from "./limits.js";
import type { CompactionOptions } from "./options.js";
import { holds, type Keepsake, restated, standingTexts, userRequests } from "./restating.js";
import { askForSummary, checkedSummary, type Written } from "./summary-request.js";
import { fitTail } from "./tail.js";

interface SummaryJob {
  /** What the cheap levels came to. Their edits are dropped, since the summary covers all that they touch. */
  readonly draft: Draft;
  readonly options: CompactionOptions;
  readonly limits: Limits;
  readonly trigger: string;
  readonly instructions?: string | undefined;
}

type Outcome =
  | { readonly blocked: string }
  | { readonly blocked?: undefined; readonly failure: Failure }
  | { readonly blocked?: undefined; readonly failure?: undefined; readonly tokensAfter: number };

/** Level 4: replaces all before the tail with a summary, and logs it. Nothing is logged unless it succeeds. */
export async function summarise(job: SummaryJob): Promise<Outcome> {
  const { options, limits, trigger, instructions } = job;
  const { request, run, tokensBefore, tailLength } = job.draft;
  const hookTrigger = trigger === "manual" ? "manual" : "auto";
  const before = await reachMilestone(run, "PreCompact", {
    trigger: hookTrigger,
    custom_instructions: instructions ?? "",
  });
  if (before.block !== undefined) return { blocked: before.block };

  const draft = new Draft(request, run, limits.tailTokens, tokensBefore);
  draft.tailLength = tailLength;
  const wishes = [instructions ?? "", ...before.context].filter((wish) => /\S/.test(wish)).join("\n");
  // Notes cannot follow instructions, and after an overflow there is only one try.
  const notes = instructions === undefined && trigger !== "overflow" ? await useNotes(draft, limits) : undefined;
  const written = notes ?? (await write(draft, options, limits, wishes));
  run.signal.throwIfAborted();
  if ("failure" in written) return written;

  const kept = before.context.map((text) => ({ heading: "Kept at the host's request", text }));
  const entries = await replaceHead(draft, written, kept, { ...job, level: notes ? "session_notes" : "summary" });
  await run.append(...entries);
  const after = await reachMilestone(run, "PostCompact", { trigger: hookTrigger, compact_summary: written.text });
  if (after.context.length > 0) await run.append(reminder(after.context.join("\n\n")));
  return { tokensAfter: draft.tokensWith(run.view.messages) };
}

/** The running notes, if the replies that they do not cover are few enough to keep. Extends the tail to those. */
async function useNotes(draft: Draft, { triggerTokens }: Limits): Promise<{ text: string } | undefined> {
  const { run, messages } = draft;
  const notes = await firstAnswer(run.handlers(sessionNotes), run);
  if (!notes || !/\S/.test(notes.text)) return undefined;
  // A reply's results follow it in the log, so the round of the last reply that is covered stays too.
  const lastCovered = messages.findLastIndex(
    (message) => (run.view.transcript.stampOf(message)?.seq ?? Infinity) <= notes.coversSeq,
  );
  const start = cutPlaces(messages).findLast((place) => place <= Math.min(lastCovered, draft.tailStart));
  if (start === undefined || start <= 1) return undefined;
  if (draft.tokensWith(messages.slice(start)) + estimateTextTokens(notes.text) > triggerTokens / 2) return undefined;
  draft.tailLength = messages.length - start;
  return { text: notes.text };
}

async function write(
  draft: Draft,
  { levels }: CompactionOptions,
  limits: Limits,
  instructions: string,
): Promise<Written> {
  if (!levels?.summary) return askForSummary(draft, limits, instructions);
  try {
    return checkedSummary(
      await levels.summary({ messages: draft.messages.slice(0, draft.tailStart), instructions }, draft.run),
    );
  } catch (error) {
    return { failure: { kind: "model_failed", message: messageOf(error) } };
  }
}

async function replaceHead(
  draft: Draft,
  { text, block }: { readonly text: string; readonly block?: ContentBlock | undefined },
  kept: readonly Keepsake[],
  { level, limits, trigger }: SummaryJob & { readonly level: string },
): Promise<EntryDraft[]> {
  const { run, tail, tailStart } = draft;
  const handle = draft.keep(draft.messages.slice(0, tailStart));
  const canRead = run.view.tools.loaded.some(({ name }) => name === "ReadResult");
  const standing = standingTexts(run).filter((keepsake) => !holds(tail, keepsake.text));
  const keepsakes = [...standing, ...kept, ...userRequests(draft, limits.triggerTokens / 2)];
  const restatement =
    `The earlier part of this conversation was replaced by a summary.${canRead ? ` ${toGetBack(handle)}` : ""} ` +
    `Go on with the work.${keepsakes.length > 0 ? ` What follows is word for word.\n\n${restated(keepsakes)}` : ""}`;

  const head: Message = block
    ? { role: "assistant", content: [block] }
    : { role: "user", content: [textBlock(`<summary>\n${text}\n</summary>`), reminderBlock(restatement)] };
  draft.apply(level, [{ type: "replace", from: 0, to: tailStart, messages: [head] }]);
  const { messages } = draft;
  fitTail(draft, limits);
  // The tail's thinking holds only if the unchanged tail directly follows the signed block, so the rest comes last.
  const entries = await draft.commit(trigger, { keepsThinking: block !== undefined && draft.messages === messages });
  return [...entries.map((entry) => ({ ...entry, summary: text })), ...(block ? [reminder(restatement)] : [])];
}
