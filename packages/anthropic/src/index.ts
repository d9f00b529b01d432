export { modelAliases } from "./aliases.js";
export { anthropicModel } from "./anthropic-model.js";
export { type ApiErrorResponse, apiFailure } from "./api-failure.js";
export type { AnthropicClient, AnthropicOptions } from "./call-model.js";
export { DEFAULT_MODEL, type ModelOverrides, modelTable } from "./models.js";
export { threads, withThreads } from "./threads.js";
export { plainParams, toWireRequest, type WireRequest } from "./wire-request.js";
