import type { Ending, EntryDraft, Failure, ModelRequest, PrepareAnswer, RunScope, Transition } from "@halyard/core";
import { AgentError, currentRequest, estimateTextTokens, reminder, warning } from "@halyard/core";
import { Draft } from "./draft.js";
import { COLLAPSE_STAGES, microCompact, snip } from "./levels.js";
import { experienceOf, type Limits, learned, limitsFor, MAX_FAILURES_IN_A_ROW } from "./limits.js";
import type { CompactionOptions, Level } from "./options.js";
import { holds, restated, standingTexts } from "./restating.js";
import { commitOnServer } from "./server-clearing.js";
import { summarise } from "./summary.js";
import { fitTail } from "./tail.js";

/** The levels stop when what they could still free fills no more than this share of the room under the trigger. */
const TARGET_SHARE = 0.12;
/** A summary that could free less than this share of the trigger is not worth its price, and could loop. */
const MIN_SUMMARISED_SHARE = 0.1;

interface Batch {
  readonly request: ModelRequest;
  readonly options: CompactionOptions;
  readonly run: RunScope;
  readonly trigger: "auto" | "idle";
}

/** One pass down the ladder. The cheap levels are only a draft, so that a summary can still read the cached history. */
export async function compactInBatch({ request, options, run, trigger }: Batch): Promise<PrepareAnswer> {
  const limits = limitsFor(request.model, options, run);
  const draft = new Draft(request, run, limits.tailTokens);
  const roomTokens = Math.max(0, limits.triggerTokens - draft.protectedTokens);
  const targetTokens = Math.min(draft.protectedTokens + roomTokens * TARGET_SHARE, limits.triggerTokens - 1);
  await descend(draft, options, targetTokens);
  const settle = async (): Promise<PrepareAnswer> => {
    const entries = await commitCheapLevels(draft, options, limits, trigger);
    return { append: [...entries, learned(run.view, { settledTokens: draft.tokens })] };
  };
  if (draft.tokens <= targetTokens || !isSummaryWorthwhile(draft, options, limits)) return settle();

  const summary = await summarise({ draft, options, limits, trigger });
  if (summary.blocked !== undefined) {
    run.emit(warning("compaction_blocked", `A PreCompact hook refused the summary: ${summary.blocked}`));
    return settle();
  }
  const failures = (experienceOf(run.view).failures ?? 0) + 1;
  if (summary.failure === undefined) {
    const isStuck = summary.tokensAfter >= limits.triggerTokens;
    if (isStuck)
      reportFailure(`it left ${summary.tokensAfter} tokens, and the trigger is ${limits.triggerTokens}`, failures, run);
    return { append: [learned(run.view, { failures: isStuck ? failures : 0, settledTokens: summary.tokensAfter })] };
  }
  reportFailure(summary.failure.message, failures, run);
  await run.append(learned(run.view, { failures }));
  const hasEnough = draft.steps.length > 0 && draft.tokens < limits.triggerTokens;
  return hasEnough || failures >= MAX_FAILURES_IN_A_ROW || trigger === "idle" ? settle() : {};
}

/** First what needs no model, then a summary, then the end of the run. */
export async function recoverFromOverflow(
  failure: Failure,
  request: ModelRequest,
  options: CompactionOptions,
  run: RunScope,
): Promise<Transition | Ending> {
  const { view } = run;
  const { inputTokens, limitTokens } = failure;
  if (limitTokens) await run.append(learned(view, { window: { model: request.model, tokens: limitTokens } }));
  const limits = limitsFor(request.model, options, run);
  const giveUp = (why: string): Ending => {
    const fix = "Shorten the prompt, the instructions or the tools, or use a model with a larger window.";
    return { status: "failed", reason: failure.kind, message: `${failure.message.replace(/\.?$/, ".")} ${why} ${fix}` };
  };
  if (view.attempts("reactive_compact_retry") > 0) return giveUp("It is still too long after a summary.");

  const draft = new Draft(request, run, limits.tailTokens, inputTokens);
  if (view.attempts("collapse_drain_retry") === 0) {
    await descend(draft, options, 0);
    const entries = await commitCheapLevels(draft, options, limits, "overflow");
    const settled = learned(view, { settledTokens: draft.tokensWith(draft.messages) });
    if (entries.length > 0) return { reason: "collapse_drain_retry", append: [...entries, settled] };
  }
  if (options.levels?.summary === false) return giveUp("Summaries are turned off.");
  if (draft.tailStart === 0) return giveUp("There is no earlier conversation to summarise.");
  const summary = await summarise({ draft, options, limits, trigger: "overflow" });
  if (summary.blocked !== undefined) return giveUp(`A PreCompact hook refused the summary: ${summary.blocked}.`);
  if (summary.failure) return giveUp(`The summary failed: ${summary.failure.message}`);
  return {
    reason: "reactive_compact_retry",
    append: [learned(view, { failures: 0, settledTokens: summary.tokensAfter })],
  };
}

/** Behind `session.compact()`. */
export async function compactNow(
  instructions: string | undefined,
  options: CompactionOptions,
  run: RunScope,
): Promise<{ tokensBefore: number; tokensAfter: number }> {
  if (options.levels?.summary === false) {
    throw new AgentError("invalid_option", "This agent makes no summaries. Remove `compaction.levels.summary: false`.");
  }
  const request = currentRequest(run);
  const limits = limitsFor(request.model, options, run);
  const draft = new Draft(request, run, limits.tailTokens);
  // Whoever asks wants a summary, even of a conversation that would fit in the tail.
  if (draft.tailStart <= 1 && !isMidTurn(run)) draft.tailLength = 0;
  const { tokensBefore } = draft;
  if (draft.tailStart === 0) return { tokensBefore, tokensAfter: tokensBefore };

  const summary = await summarise({ draft, options, limits, trigger: "manual", instructions });
  if (summary.blocked !== undefined)
    throw new AgentError("prompt_blocked", `A PreCompact hook refused: ${summary.blocked}`);
  if (summary.failure) throw new AgentError(summary.failure.kind, `History is unchanged: ${summary.failure.message}`);
  await run.append(learned(run.view, { failures: 0, settledTokens: summary.tokensAfter }));
  return { tokensBefore, tokensAfter: summary.tokensAfter };
}

function isMidTurn({ view }: RunScope): boolean {
  return view.openCalls.length > 0 || (view.run !== undefined && view.run.ended === undefined);
}

/** Levels 1 to 3, until the draft is down to `targetTokens`. */
async function descend(draft: Draft, { levels = {} }: CompactionOptions, targetTokens: number): Promise<void> {
  const stagesOf = (own: Level | false | undefined, builtIn: readonly Level[]): readonly Level[] =>
    own === false ? [] : own ? [own] : builtIn;
  const ladder = {
    snip: stagesOf(levels.snip, [snip]),
    micro_compact: stagesOf(levels.microCompact, [microCompact]),
    collapse: stagesOf(levels.collapse, COLLAPSE_STAGES),
  };
  for (const [level, stages] of Object.entries(ladder)) {
    for (const stage of stages) {
      if (draft.tokens <= targetTokens) return;
      const edits = await stage(draft, draft.run);
      draft.apply(level, level === "collapse" ? edits.map((edit) => ({ ...edit, isReversible: true })) : edits);
    }
  }
}

async function commitCheapLevels(
  draft: Draft,
  options: CompactionOptions,
  limits: Limits,
  trigger: string,
): Promise<EntryDraft[]> {
  const { messages } = draft;
  const isOnlyClearing =
    draft.steps.length === 1 && draft.steps[0]?.level === "micro_compact" && !options.levels?.microCompact;
  fitTail(draft, limits);
  const lost = standingTexts(draft.run).filter(
    ({ text }) => !holds(draft.messages, text) && holds(draft.original, text),
  );
  const restatement = lost.length > 0 ? [reminder(`These still hold.\n\n${restated(lost)}`)] : [];
  // After an overflow, nothing is left to a server whose count has just proved to differ.
  const canUseServer = isOnlyClearing && draft.messages === messages && trigger !== "overflow";
  const entries = (canUseServer ? await commitOnServer(draft, trigger) : undefined) ?? (await draft.commit(trigger));
  return [...entries, ...restatement];
}

function isSummaryWorthwhile(draft: Draft, options: CompactionOptions, { triggerTokens }: Limits): boolean {
  const { run } = draft;
  if (options.levels?.summary === false || (experienceOf(run.view).failures ?? 0) >= MAX_FAILURES_IN_A_ROW)
    return false;
  const standingTokens = estimateTextTokens(restated(standingTexts(run)));
  const fixedTokens = draft.tokensWith([]) + standingTokens;
  if (fixedTokens < triggerTokens) {
    return draft.tokens - draft.protectedTokens - standingTokens >= triggerTokens * MIN_SUMMARISED_SHARE;
  }
  const message =
    `The system prompt, tools and instructions alone take about ${fixedTokens} tokens, so no summary can get under ` +
    `the trigger of ${triggerTokens}. Shorten them, or raise \`compaction.triggerTokens\`.`;
  run.emit(warning("compaction_stopped", message));
  return false;
}

function reportFailure(why: string, failures: number, run: RunScope): void {
  run.emit(warning("compaction_failed", `The summary failed: ${why}`));
  if (failures < MAX_FAILURES_IN_A_ROW) return;
  const message = `${failures} summaries in a row have failed. The next waits for an overflow or \`session.compact()\`.`;
  run.emit(warning("compaction_stopped", message));
}
