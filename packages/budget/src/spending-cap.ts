import type { Extension, Failure, RunScope, Sample, Sampled } from "@halyard/core";
import { aroundModel, NO_CHARGE, on } from "@halyard/core";
import { type Allowance, fullAllowance, reducedAllowance } from "./allowance.js";
import { Ledger, unreportedSpend } from "./ledger.js";
import { type Quote, Quoter } from "./quote.js";
import { StreamMeter } from "./stream-meter.js";

/**
 * Caps what a run and all that it causes may spend, by reserving each request's cost before it is sent.
 * List it after `retry`, so that it sees every attempt.
 */
export function spendingCap({ maxUsd: capUsd }: { readonly maxUsd: number }): Extension {
  const quoter = new Quoter();
  const openLedger = (root: RunScope): Ledger => new Ledger(root);

  async function capped(sample: Sample, next: (sample: Sample) => Promise<Sampled>, run: RunScope): Promise<Sampled> {
    const { request, signal, watcher } = sample;
    if (!run.deps.modelFacts(request.model).prices) return refused(unpriced(request.model));
    const ledger = run.root.local(openLedger, openLedger);

    let quote = quoter.quote(request, run);
    let allowance: Allowance | undefined = fullAllowance(quote, request.maxOutputTokens);
    while (allowance.reserveUsd > capUsd - ledger.spentUsd - ledger.reservedUsd) {
      if (ledger.reservedUsd === 0) {
        allowance = reducedAllowance(quote, request.maxOutputTokens, { capUsd, spentUsd: ledger.spentUsd });
        break;
      }
      // Requests seldom use what they reserve. The wait for them is not the server's silence.
      watcher?.onBackpressure(true);
      await ledger.nextSettlement(signal);
      watcher?.onBackpressure(false);
      if (signal.aborted) return refused({ kind: "aborted", message: "The request was aborted." });
      quote = quoter.quote(request, run);
      allowance = fullAllowance(quote, request.maxOutputTokens);
    }
    if (!allowance) return refused(exhausted(ledger, "which leaves too little for the next request"));

    const allowed = { ...sample, request: { ...request, maxOutputTokens: allowance.outputTokens } };
    const meter = new StreamMeter(allowed, run.deps.clock);
    const settle = ledger.reserve(allowance.reserveUsd);
    const sampled = await next({ ...allowed, watcher: meter }).catch((error: unknown) => {
      settle(0, 0);
      throw error;
    });
    settle(sampled.charge.costUsd, meter.unreportedUsd(sampled, quote));
    quote.learn(sampled.charge.usage);

    if (sampled.failure?.kind !== "output_truncated") return sampled;
    const isOurDoing = allowance.outputTokens < request.maxOutputTokens;
    const failure = isOurDoing
      ? exhausted(ledger, "so the reply was cut off")
      : { ...sampled.failure, ...affordableAgain(quote, ledger) };
    return { ...sampled, failure };
  }

  function affordableAgain(quote: Quote, ledger: Ledger): Pick<Failure, "affordableOutputTokens"> {
    const outputUsd = Math.max(0, capUsd - ledger.spentUsd - quote.worstInputUsd);
    return quote.outputTokenUsd > 0 ? { affordableOutputTokens: Math.floor(outputUsd / quote.outputTokenUsd) } : {};
  }

  function exhausted({ spentUsd }: Ledger, consequence: string): Failure {
    const message = `The run has spent $${Number(spentUsd.toPrecision(4))} of its cap of $${capUsd}, ${consequence}.`;
    return { kind: "budget_exhausted", message };
  }

  return { name: "spending-cap", projections: [unreportedSpend], handlers: [on(aroundModel, capped)] };
}

function refused(failure: Failure): Sampled {
  return { failure, charge: NO_CHARGE };
}

function unpriced(model: string): Failure {
  const message = `${model} has no prices, so the spending cap cannot hold for it. Give them in \`models\`.`;
  return { kind: "invalid_request", message };
}
