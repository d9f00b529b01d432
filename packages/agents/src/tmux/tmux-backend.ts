import { AgentError } from "@halyard/core";
import type { AgentBackend } from "../backend.js";

export interface TmuxOptions {
  /** A path or `file:` URL. Its default export is an agent with the parent's options and store. */
  readonly module: string | URL;
  /** Node's own arguments in a pane, such as `["--import", "tsx"]`. */
  readonly execArgv?: readonly string[] | undefined;
  /** The tmux session that holds the panes. Default: "halyard". */
  readonly session?: string | undefined;
  /** The tmux server's socket. Default: that of `tmux -L halyard`. */
  readonly socketPath?: string | undefined;
}

/** Runs each subagent as a process in a tmux pane, which closes when the run ends. */
export function tmuxBackend(options: TmuxOptions): AgentBackend {
  const { module, session = "halyard" } = options;
  if (!(module instanceof URL) && (typeof module !== "string" || module === "")) {
    throw new AgentError("invalid_option", "`module` must be the path or URL of a module that exports an agent.");
  }
  if (!/^[\w-]+$/.test(session)) {
    throw new AgentError("invalid_option", "`session` may hold only letters, digits, _ and -.");
  }
  let loading: Promise<AgentBackend> | undefined;
  return {
    async run(request, link) {
      loading ??= import("./run-in-pane.js").then(({ paneBackend }) => paneBackend({ ...options, session }));
      return (await loading).run(request, link);
    },
  };
}
