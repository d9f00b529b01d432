import type { Redact } from "@halyard/core";
import { type Recovered, type RecoverOptions, redaction } from "@halyard/session";
import type { Feature } from "../feature.js";
import { callback, count, shape, text } from "../option-checks.js";

export interface SessionsOptions {
  /** Removes secrets from prompts and tool results before they are logged or sent, and from audits. */
  readonly redact?: Redact | undefined;
}

export interface SessionsMethods {
  /** Finishes the runs and queued prompts that dead processes left behind, and gives their outcomes. */
  recover(options?: RecoverOptions): Promise<Recovered[]>;
}

export const sessions: Feature<SessionsOptions, SessionsMethods> = {
  checks: { redact: callback },
  extensions: ({ options }) => (options.redact ? [redaction(options.redact)] : []),
  methods: ({ hub }) => ({
    async recover(options = {}) {
      shape({ tenant: text, env: callback, concurrency: count })(options, "");
      hub.checkOpen();
      return hub.recover(options);
    },
  }),
};
