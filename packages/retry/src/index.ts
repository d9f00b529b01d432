export { decideRetry, type FailedTry, FIRST_TRY, type RetryDecision, type RetryState } from "./decide.js";
export { type RetryOptions, type RetryPolicy, retryPolicy } from "./policy.js";
export { retry } from "./retry.js";
