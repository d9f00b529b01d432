import type { CallModel, ModelAdapter, ProviderMetadata, StreamEvent } from "@halyard/core";
import { AgentError, ModelError, UNKNOWN_MODEL } from "@halyard/core";
import { callSettings, outputLimit } from "./call-options.js";
import { dialectOf, mergeMetadata } from "./dialect.js";
import { historyConverter } from "./prompt.js";
import { providerFailure } from "./provider-failure.js";
import { partsOf, ReplyEvents } from "./reply-events.js";
import type { AiSdkModel, Generated, StreamPart } from "./specification.js";

export interface AiSdkOptions {
  /** Its name in `models`, events and the log. Default: the provider's model id. */
  readonly id?: string | undefined;
  /** As in the AI SDK, laid over those that Halyard sets. */
  readonly providerOptions?: ProviderMetadata | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly temperature?: number | undefined;
  readonly topP?: number | undefined;
  readonly seed?: number | undefined;
}

/** Features of the Messages API that the provider specification has no way to ask for, or none that every provider accepts. */
const WITHOUT_SERVER_FEATURES = {
  toolReferences: false,
  contextEditing: false,
  signedCompaction: false,
  cacheDiagnostics: false,
  threads: false,
  structuredOutput: false,
};

/** Makes an AI SDK language model usable as `model`, as `fallbackModel` or in `modelAliases`. */
export function fromAiSdk(model: AiSdkModel, options: AiSdkOptions = {}): ModelAdapter {
  checkModel(model);
  const { id = model.modelId, providerOptions: hostOptions, ...sampling } = options;
  const dialect = dialectOf(model);
  const convert = historyConverter(dialect);

  const callModel: CallModel = async function* (
    request,
    { signal, facts = UNKNOWN_MODEL },
  ): AsyncIterable<StreamEvent> {
    const { tools, ...settings } = callSettings(request, convert(request.messages), facts, dialect);
    const providerOptions = mergeMetadata(settings.providerOptions, hostOptions);
    const schema = facts.structuredOutput ? request.outputSchema : undefined;
    const call = {
      ...settings,
      ...sampling,
      ...(tools.length > 0 && { tools }),
      ...(schema && { responseFormat: { type: "json", schema } }),
      providerOptions,
      maxOutputTokens: outputLimit(request, providerOptions),
      abortSignal: signal,
    } as never;

    let hasStarted = false;
    try {
      const parts =
        request.stream === false
          ? partsOf((await model.doGenerate(call)) as Generated)
          : ((await model.doStream(call)).stream as AsyncIterable<StreamPart>);
      hasStarted = true;
      yield { type: "message_start", message: {} };
      const events = new ReplyEvents(model.provider);
      for await (const part of parts) yield* events.of(part);
    } catch (cause) {
      const failure =
        signal.aborted || cause instanceof ModelError ? undefined : providerFailure(cause, { hasStarted });
      throw failure ? new ModelError(failure, { cause }) : cause;
    }
  };
  return { id, model: model.modelId, facts: { ...WITHOUT_SERVER_FEATURES, provider: model.provider }, callModel };
}

function checkModel(model: AiSdkModel): void {
  const version: unknown = model?.specificationVersion;
  const problem =
    typeof model !== "object" || typeof model?.doStream !== "function"
      ? 'needs a language model, such as openai("gpt-5"), and not a provider or a name'
      : version !== "v3" &&
        version !== "v4" &&
        `takes specification v3 or v4, and this provider has ${String(version)}. Use its release for AI SDK 6 or 7`;
  if (problem) throw new AgentError("invalid_option", `fromAiSdk ${problem}.`);
}
