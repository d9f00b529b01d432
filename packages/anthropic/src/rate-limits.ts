import type { RateLimits, RateLimitWindow } from "@halyard/core";

const WINDOWS = {
  requests: "requests",
  tokens: "tokens",
  inputTokens: "input-tokens",
  outputTokens: "output-tokens",
} as const;

export type HeaderReader = (name: string) => string | null | undefined;

/** The headroom that a response's headers report, if they report any. */
export function rateLimitsOf(header: HeaderReader): RateLimits | undefined {
  let limits: Record<string, RateLimitWindow> | undefined;
  for (const [name, infix] of Object.entries(WINDOWS)) {
    const remaining = header(`anthropic-ratelimit-${infix}-remaining`);
    if (!remaining) continue;
    const limit = Number(header(`anthropic-ratelimit-${infix}-limit`) ?? remaining);
    const resetAt = Date.parse(header(`anthropic-ratelimit-${infix}-reset`) ?? "");
    limits = { ...limits, [name]: { limit, remaining: Number(remaining), ...(resetAt > 0 && { resetAt }) } };
  }
  return limits;
}
