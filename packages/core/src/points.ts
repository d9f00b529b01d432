import type { Awaitable } from "./awaitable.js";
import type { EntryDraft, Inventory } from "./entries.js";
import type { AgentEvent } from "./events.js";
import { collectAnswers, definePoint } from "./extension.js";
import type { Failure } from "./failure.js";
import type { JsonObject } from "./json.js";
import type { InputBlock } from "./messages.js";
import type { ModelRequest } from "./model.js";
import type { Ending, Transition } from "./outcome.js";
import type { Sample, Sampled } from "./sample.js";
import type { RunScope } from "./scope.js";
import type { SessionKey, Store } from "./store.js";

/** The usual handler: it returns data, or nothing for no opinion. */
export type Consult<Input, Answer> = (input: Input, run: RunScope) => Awaitable<Answer | undefined>;

/** Collect. First of all, to read what other handlers depend on, such as settings files. */
export const load = definePoint<(run: RunScope) => Awaitable<void>>("load");

/** Collect. At the start of a run, new or resumed. Answers are appended. */
export const beforeRun =
  definePoint<Consult<{ readonly isNewSession: boolean; readonly isResumed: boolean }, readonly EntryDraft[]>>(
    "before_run",
  );

/** Collect. On every way out of a run, before `run_ended`. Answers are appended. */
export const afterRun = definePoint<Consult<Ending, readonly EntryDraft[]>>("after_run");

/** Collect. What `session_started` should list. */
export const inventory = definePoint<(run: RunScope) => Awaitable<Partial<Inventory>>>("inventory");

export interface PromptSection {
  readonly name: string;
  /**
   * - `static`: in the system prompt, and the same for every session of the agent.
   * - `dynamic`: in the system prompt, after the static part.
   * - `reminder`: in the first user message.
   */
  readonly placement: "static" | "dynamic" | "reminder";
  /**
   * When to render it again. A changed value is appended as an update, since what was sent never
   * changes. Default: "run" for static sections, which a deploy can change, and else "never".
   */
  readonly refresh?: "never" | "run" | "turn";
  readonly render: (run: RunScope) => Awaitable<string | undefined>;
}

/** Collect. Asked once per run. */
export const promptSections = definePoint<(run: RunScope) => Awaitable<readonly PromptSection[]>>("prompt_sections");

export interface InputAnswer {
  readonly content?: readonly InputBlock[];
  /** Logged just before the prompt. */
  readonly append?: readonly EntryDraft[];
  /** Refuses the prompt, which is then never logged. */
  readonly block?: string;
}

/** Chain. What a user says, before it is logged. */
export const input = definePoint<Consult<{ readonly content: readonly InputBlock[] }, InputAnswer>>("input");

export interface PrepareAnswer {
  /** Later handlers, and the request itself, see the view after these. */
  readonly append?: readonly EntryDraft[];
  /** For this request only. History changes through `append`, so that it is logged. */
  readonly request?: Partial<Omit<ModelRequest, "messages" | "system">>;
  readonly end?: Ending;
}

/** Chain. Before each request of the conversation. */
export const prepare = definePoint<Consult<{ readonly request: ModelRequest }, PrepareAnswer>>("prepare");

/** Wrap. Every model request, side requests too. Each call of `next` is one attempt, and does not throw on failure. */
export const aroundModel =
  definePoint<(sample: Sample, next: (sample: Sample) => Promise<Sampled>, run: RunScope) => Promise<Sampled>>(
    "around_model",
  );

export interface RecoverInput {
  readonly failure: Failure;
  readonly request: ModelRequest;
}

/** First answer. Without one, the failure ends the run. Bound your repeats with `view.attempts`. */
export const recover = definePoint<Consult<RecoverInput, Transition | Ending>>("recover");

/** First answer. The model has finished; without an answer, so does the run. */
export const beforeStop = definePoint<Consult<{ readonly text: string }, Transition | Ending>>("before_stop");

/** Collect. Every event, as it happens. A throw becomes a warning. */
export const observe = definePoint<(event: AgentEvent, run: RunScope) => void>("observe");

/** Collect. A session has been deleted: remove the records that were kept for it. */
export const sessionDeleted = definePoint<(session: SessionKey, store: Store) => Awaitable<void>>("session_deleted");

/** A moment in one feature that others may add to or veto, named and shaped like its hook event. */
export interface Milestone {
  /** Such as "PreCompact" or "TaskCompleted". */
  readonly name: string;
  readonly fields: JsonObject;
}

export interface MilestoneAnswer {
  readonly block?: string | undefined;
  /** For the model. */
  readonly context?: readonly string[] | undefined;
  /** Fields particular to the milestone. */
  readonly output?: JsonObject | undefined;
}

/** Collect: contexts add up, and the first veto stands. Announce one with `reachMilestone`. */
export const milestone = definePoint<Consult<Milestone, MilestoneAnswer>>("milestone");

export async function reachMilestone(
  run: RunScope,
  name: string,
  fields: JsonObject,
): Promise<MilestoneAnswer & { readonly context: readonly string[] }> {
  const answers = await collectAnswers(run.handlers(milestone), { name, fields }, run);
  return {
    block: answers.find((answer) => answer.block !== undefined)?.block,
    context: answers.flatMap((answer) => answer.context ?? []),
    output: answers.findLast((answer) => answer.output)?.output,
  };
}
