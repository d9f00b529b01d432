import type { CallModel } from "@halyard/core";
import type { AnthropicOptions } from "./call-model.js";

/** `callModel` for the Messages API. It never retries, and it loads the transport and the SDK at the first request. */
export function anthropicModel(options: AnthropicOptions = {}): CallModel {
  let loading: Promise<CallModel> | undefined;
  return async (request, call) => {
    loading ??= import("./call-model.js").then(({ connect }) => connect(options));
    return (await loading)(request, call);
  };
}
