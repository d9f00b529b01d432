import type { Quote } from "./quote.js";

/** A run with work left may stop out of caution only once it has used this much of its cap. */
const FLOOR_SHARE = 0.8;
/** Until then, at most this much of the cap is held back for input that costs more than is likely. */
const MARGIN_SHARE = 0.15;
const MIN_OUTPUT_TOKENS = 16;

export interface Allowance {
  readonly outputTokens: number;
  readonly reserveUsd: number;
}

/** The worst case of the request as it stands. */
export function fullAllowance({ worstInputUsd, outputTokenUsd }: Quote, outputTokens: number): Allowance {
  return { outputTokens, reserveUsd: worstInputUsd + outputTokens * outputTokenUsd };
}

/** What is left for a request whose worst case does not fit, or nothing if it must not be sent. */
export function reducedAllowance(
  { likelyInputUsd, worstInputUsd, outputTokenUsd }: Quote,
  wantedTokens: number,
  { capUsd, spentUsd }: { readonly capUsd: number; readonly spentUsd: number },
): Allowance | undefined {
  const roomUsd = capUsd - spentUsd - likelyInputUsd;
  const maxMarginUsd = spentUsd < FLOOR_SHARE * capUsd ? Math.min(MARGIN_SHARE * capUsd, roomUsd / 2) : Infinity;
  const outputUsd = roomUsd - Math.min(worstInputUsd - likelyInputUsd, maxMarginUsd);
  if (outputUsd <= 0) return undefined;
  const outputTokens = Math.min(wantedTokens, Math.floor(outputUsd / outputTokenUsd));
  return outputTokens < Math.min(wantedTokens, MIN_OUTPUT_TOKENS)
    ? undefined
    : { outputTokens, reserveUsd: capUsd - spentUsd };
}
