import { createHash } from "node:crypto";
import { CWD_STATE_KEY, configLayers, type Extension, type Json, on, pinnedKey, type RunScope } from "@halyard/core";
import { defineTool, type ToolContext, toolResult, tools } from "@halyard/tools";
import type { Worktree } from "../backend.js";
import { keptNotice, slugProblem, type Worktrees, worktreeNotice } from "./worktrees.js";

const STATE_KEY = "worktree";
const NO_LAYERS = [] as const;

interface Entered extends Worktree {
  /** It was entered by its path, so it is not the session's to remove. */
  readonly isBorrowed: boolean;
}

const enteredIn = ({ view }: RunScope): Entered | undefined => view.values.get(STATE_KEY) as Entered | undefined;

/** EnterWorktree and ExitWorktree, which move a whole session. */
export function worktreeTools(worktrees: Worktrees): Extension {
  const enter = defineTool({
    name: "EnterWorktree",
    description:
      "Moves this session into a git worktree: a separate checkout on a branch of its own. Use it when the user " +
      "asks for one. A known name takes that worktree up again.",
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "Up to 64 letters, digits, _, - or dots. Default: a new one" },
        path: { type: "string", description: "An existing worktree of this repository, in place of a name" },
      },
    },
    isResumable: true,
    // The folder would become a working directory, which the rules treat more freely.
    checkPermissions: ({ path }) => (path === undefined ? undefined : { behavior: "ask" }),
    renderToolUseMessage: ({ name, path }) => `Enter worktree ${name ?? path ?? ""}`.trim(),
    validateInput({ name, path }, { run }) {
      if (enteredIn(run)) return "The session is already in a worktree. Call ExitWorktree first.";
      if (name !== undefined && path !== undefined) return "Give a name or a path, not both.";
      return name === undefined ? undefined : slugProblem(name);
    },
    async call({ name, path }, context) {
      const { run, idempotencyKey } = context;
      const slug = name ?? createHash("sha256").update(idempotencyKey).digest("hex").slice(0, 12);
      const worktree = await (path === undefined ? worktrees.open(slug, run) : worktrees.existing(path, run));
      moveTo(worktree.cwd, { ...worktree, isBorrowed: path !== undefined }, context);
      const data = { worktreePath: worktree.path, worktreeBranch: worktree.branch };
      return toolResult({ content: worktreeNotice(worktree), data });
    },
  });

  const exit = defineTool({
    name: "ExitWorktree",
    description: "Moves the session back to where it was before EnterWorktree, and keeps or removes the worktree.",
    inputSchema: {
      type: "object",
      properties: {
        action: { type: "string", enum: ["keep", "remove"] },
        discard_changes: { type: "boolean", description: "Remove it even if it holds work, which is then lost" },
      },
      required: ["action"],
    },
    isDestructive: ({ action, discard_changes }) => action === "remove" && discard_changes === true,
    renderToolUseMessage: ({ action, discard_changes }) =>
      `Leave the worktree and ${action} it${action === "remove" && discard_changes ? ", discarding its work" : ""}`,
    validateInput({ action }, { run }) {
      const worktree = enteredIn(run);
      if (!worktree) return "The session is not in a worktree.";
      return action === "remove" && worktree.isBorrowed
        ? 'It was entered by its path, so only "keep" applies.'
        : undefined;
    },
    async call({ action, discard_changes: discardsWork = false }, context) {
      const worktree = enteredIn(context.run) as Entered;
      const isRemoved = action === "remove";
      const kept = isRemoved ? await worktrees.leave(worktree, context.run, { discardsWork }) : undefined;
      if (kept) throw new Error(`${keptNotice(kept)} The session is still in it.`);
      moveTo(worktree.origin, undefined, context);
      const fate = isRemoved ? "The worktree is removed." : keptNotice({ ...worktree, why: "you asked for that" });
      return `The session is back in ${worktree.origin}. ${fate}`;
    },
  });

  const both = [enter, exit];
  return {
    name: "worktrees",
    handlers: [on(tools, () => both), on(configLayers, (run) => enteredIn(run)?.layers ?? NO_LAYERS)],
  };
}

function moveTo(cwd: string, worktree: Entered | undefined, { state, run }: ToolContext): void {
  state.set(CWD_STATE_KEY, cwd === run.view.setup?.cwd ? null : cwd);
  state.set(STATE_KEY, (worktree ?? null) as Json);
  state.set(pinnedKey("worktree"), worktree ? worktreeNotice(worktree) : null);
}
