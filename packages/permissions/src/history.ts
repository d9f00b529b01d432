import {
  isRecord,
  type LogEntry,
  PERMISSION_MODE_STATE_KEY,
  type PermissionRules,
  type Projection,
} from "@halyard/core";

const MAX_REQUESTS = 20;
const MAX_REQUEST_CHARS = 4000;

/** What permissions need to remember of a session. */
export interface History {
  /** Replaced whenever it grows, so that what is compiled from it can be kept by identity. */
  saved: PermissionRules | undefined;
  /** The user's latest messages. */
  requests: string[];
  denialsInARow: number;
  denials: number;
  /** The latest mode other than plan that the session was put in. */
  workingMode: string | undefined;
}

export const history: Projection<History> = {
  initial: () => ({ saved: undefined, requests: [], denialsInARow: 0, denials: 0, workingMode: undefined }),
  fold(state, entry) {
    if (entry.type === "permission_decided") foldDecision(state, entry);
    else if (entry.type === "message" && entry.origin === "user") {
      const texts = entry.message.content.flatMap((block) => (isOwnWords(block) ? shortened(block.text) : []));
      state.requests = [...state.requests, ...texts].slice(-MAX_REQUESTS);
    } else if (entry.type === "state_changed" || entry.type === "tool_finished") {
      const mode = entry.state?.[PERMISSION_MODE_STATE_KEY];
      if (typeof mode === "string" && mode !== "plan") state.workingMode = mode;
    }
    return state;
  },
};

function foldDecision(
  state: History,
  { behavior, source, savedRules }: LogEntry & { type: "permission_decided" },
): void {
  if (savedRules?.length) state.saved = { allow: [...(state.saved?.allow ?? []), ...savedRules] };
  if (source === "classifier" && behavior === "deny") {
    state.denials++;
    state.denialsInARow++;
  } else if (source === "classifier" || source === "user") {
    state.denialsInARow = 0;
    if (source === "user" && state.denials >= MAX_DENIALS) state.denials = 0;
  }
}

const MAX_DENIALS = 20;
const MAX_DENIALS_IN_A_ROW = 3;

/** Whether the classifier has said no so often that a person should look. Their answer starts the count again. */
export function isStuck({ denials, denialsInARow }: History): boolean {
  return denialsInARow >= MAX_DENIALS_IN_A_ROW || denials >= MAX_DENIALS;
}

/** Reminders that travel with a message hold files and hook output. */
function isOwnWords(block: unknown): block is { text: string } {
  return isRecord(block) && block.type === "text" && !String(block.text).startsWith("<system-reminder>");
}

function shortened(text: string): string {
  const half = MAX_REQUEST_CHARS / 2;
  return text.length > MAX_REQUEST_CHARS ? `${text.slice(0, half)} […] ${text.slice(-half)}` : text;
}
