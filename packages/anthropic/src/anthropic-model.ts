import type { CallModel } from "@halyard/core";
import type { AnthropicOptions } from "./call-model.js";

/** `callModel` for the Messages API. It never retries, and it loads the transport and the SDK at the first request. */
export function anthropicModel(options: AnthropicOptions = {}): CallModel {
  let loading: Promise<CallModel> | undefined;
  let loaded: CallModel | undefined;
  return (request, call) => {
    if (loaded) return loaded(request, call);
    loading ??= import("./call-model.js").then(async ({ connect }) => (loaded = await connect(options)));
    return loading.then((callModel) => callModel(request, call));
  };
}
