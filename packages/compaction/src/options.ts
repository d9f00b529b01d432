import type { Awaitable, ContentBlock, Message, RunScope, ViewEdit } from "@halyard/core";

/** History as the earlier levels have left it. */
export interface LevelInput {
  readonly messages: readonly Message[];
  /** The messages from here on are protected. A tool batch never spans it. */
  readonly tailStart: number;
  /** Whether a block is a result that the model can get again. */
  readonly isClearable: (block: ContentBlock) => boolean;
  /** Keeps what leaves the view, and gives the handle under which `ReadResult` finds it. */
  readonly keep: (removed: ContentBlock | readonly Message[]) => string;
}

/** Edits before the tail, applied in order. The thinking that they invalidate is dropped afterwards. */
export type Level = (input: LevelInput, run: RunScope) => Awaitable<readonly ViewEdit[]>;

/** A summary of `messages`. Restating, the handle and the hooks stay with the ladder. */
export type Summarizer = (
  input: { readonly messages: readonly Message[]; readonly instructions: string },
  run: RunScope,
) => Awaitable<string>;

export interface CompactionOptions {
  /** Default: the lower of the window less 20,000 and the cost-aware cap. */
  readonly triggerTokens?: number | undefined;
  /** The size of the protected tail. Default: 12,000, or a quarter of the trigger if that is less. */
  readonly keepRecentTokens?: number | undefined;
  /** Your own levels in place of the built-in ones. `false` leaves one out. */
  readonly levels?:
    | {
        readonly snip?: Level | false | undefined;
        readonly microCompact?: Level | false | undefined;
        readonly collapse?: Level | false | undefined;
        readonly summary?: Summarizer | false | undefined;
      }
    | undefined;
}
