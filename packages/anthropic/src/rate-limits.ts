import type { RateLimits, RateLimitWindow } from "@halyard/core";

const WINDOWS = Object.entries({
  requests: "requests",
  tokens: "tokens",
  inputTokens: "input-tokens",
  outputTokens: "output-tokens",
}).map(([name, infix]) => {
  const headerFor = (suffix: string): string => `anthropic-ratelimit-${infix}-${suffix}`;
  return { name, headers: { remaining: headerFor("remaining"), limit: headerFor("limit"), reset: headerFor("reset") } };
});

export type HeaderReader = (name: string) => string | null | undefined;

/** The headroom that a response's headers report, if they report any. */
export function rateLimitsOf(header: HeaderReader): RateLimits | undefined {
  let limits: Record<string, RateLimitWindow> | undefined;
  for (const { name, headers } of WINDOWS) {
    const remaining = header(headers.remaining);
    if (!remaining) continue;
    const limit = Number(header(headers.limit) ?? remaining);
    const resetAt = Date.parse(header(headers.reset) ?? "");
    limits = { ...limits, [name]: { limit, remaining: Number(remaining), ...(resetAt > 0 && { resetAt }) } };
  }
  return limits;
}
