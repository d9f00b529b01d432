import { type ChildProcess, definePoint, type ProcessSpec, type RunScope, type Spawn } from "@halyard/core";

export interface CommandRequest {
  readonly command: string;
  /** The model asks to run it outside the sandbox. */
  readonly wantsOut?: boolean | undefined;
  /** Domains that it asks for, for this command only. */
  readonly domains?: readonly string[] | undefined;
}

/** One command's way into the sandbox. */
export interface Enclosure {
  /** Starts the one process, through `outer`. */
  spawn(outer: Spawn, spec: ProcessSpec): Promise<ChildProcess>;
  /** Call it when a foreground command has exited. It gives notes for the model on what the sandbox stopped. */
  review(): Promise<string[]>;
}

export type Placement =
  | { readonly kind: "refused"; readonly problem: string }
  | { readonly kind: "outside" }
  | {
      readonly kind: "inside";
      readonly needsNoPrompt: boolean;
      /** The requested domains that the settings do not already allow. */
      readonly newDomains: readonly string[];
      open(): Promise<Enclosure>;
    };

/** First answer. Where a shell command will run. Without an answer there is no sandbox. */
export const placeCommand =
  definePoint<(request: CommandRequest, run: RunScope) => Placement | undefined>("place_command");

export function placementOf(request: CommandRequest, run: RunScope): Placement | undefined {
  for (const place of run.handlers(placeCommand)) {
    const placement = place(request, run);
    if (placement) return placement;
  }
  return undefined;
}
