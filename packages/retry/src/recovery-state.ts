import type { Projection, SettingsChanged } from "@halyard/core";
import { FAST_COOLDOWN_REASON, FAST_UNAVAILABLE_REASON, FIT_REASON } from "./remedies.js";

export const ESCALATE_REASON = "max_output_tokens_escalate";

/** Counted from the log, so that a restart neither resets a bound nor makes a passing change last. */
interface RecoveryState {
  cutOffRepliesInARow: number;
  transitionsSinceReply: number;
  /** Where an output limit that was set for one reply stands. */
  passingLimit: "none" | "in_force" | "used";
  isSlowedDown: boolean;
  /** What others have overridden, and so what comes back after a passing change. */
  standing: SettingsChanged["settings"];
}

export const recoveryState: Projection<RecoveryState> = {
  initial: () => ({
    cutOffRepliesInARow: 0,
    transitionsSinceReply: 0,
    passingLimit: "none",
    isSlowedDown: false,
    standing: {},
  }),
  fold(state, entry) {
    if (entry.type === "run_started") return recoveryState.initial();
    if (entry.type === "continued") state.transitionsSinceReply++;
    else if (entry.type === "settings_changed") foldSettings(state, entry);
    else if (entry.type === "message" && entry.origin === "model") {
      state.cutOffRepliesInARow = entry.stopReason === "max_tokens" ? state.cutOffRepliesInARow + 1 : 0;
      state.transitionsSinceReply = 0;
      if (state.passingLimit === "in_force") state.passingLimit = "used";
    }
    return state;
  },
};

function foldSettings(state: RecoveryState, { reason, settings }: SettingsChanged): void {
  if (reason === ESCALATE_REASON || reason === FIT_REASON) state.passingLimit = "in_force";
  else if (reason === FAST_COOLDOWN_REASON || reason === FAST_UNAVAILABLE_REASON) state.isSlowedDown = true;
  else {
    state.standing = { ...state.standing, ...settings };
    if ("maxOutputTokens" in settings) state.passingLimit = "none";
    if ("speed" in settings) state.isSlowedDown = false;
  }
}
