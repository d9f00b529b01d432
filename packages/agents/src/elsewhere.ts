import { onAbort, type RunSummary } from "@halyard/core";
import type { AgentBackend, ChildLink, ChildRequest } from "./backend.js";
import type { Bill } from "./bill.js";
import { runChild } from "./child-run.js";
import type { SubagentHost } from "./host.js";
import { failedSummary, STOPPED } from "./report.js";
import { deniesOf } from "./request.js";

/** Hands a child to a backend, with what a process that cannot see the parent's run must know of it as it is now. */
export async function runElsewhere(
  host: SubagentHost,
  backend: AgentBackend,
  given: ChildRequest,
  { parent, signal: outer, onEvent, bill }: Omit<ChildLink, "runHere"> & { readonly bill: Bill },
): Promise<RunSummary> {
  const { root } = parent;
  const leftUsd = (): number => (host.maxBudgetUsd ?? Infinity) - (root.view.run?.charge.costUsd ?? 0);
  const deny = [...new Set([...given.inherited.deny, ...deniesOf(parent)])];
  const request: ChildRequest = {
    ...given,
    inherited: { ...given.inherited, mode: host.permissionMode(parent), deny },
    budgetUsd: host.maxBudgetUsd === undefined ? undefined : leftUsd() + bill.charge.costUsd,
  };
  const controller = new AbortController();
  const { signal } = controller;
  const cleanUps = [
    onAbort(outer, () => controller.abort()),
    // Children in other processes share no ledger, so the one who sees all their bills stops them.
    root.subscribe(({ type }) => type === "usage_recorded" && leftUsd() <= 0 && controller.abort()),
  ];
  const runHere = (): Promise<RunSummary> => runChild(host, request, parent, { signal, onEvent });
  let summary: RunSummary;
  try {
    summary = await backend.run(request, { parent, signal, onEvent, runHere });
  } catch (error) {
    summary = { ...failedSummary(request, error), ...bill.charge, ...(signal.aborted && STOPPED) };
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
  const isOverBudget = summary.status === "aborted" && signal.aborted && !outer.aborted;
  return isOverBudget ? { ...summary, status: "limit_reached", reason: "max_budget_usd" } : summary;
}
