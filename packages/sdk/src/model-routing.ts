import { anthropicModel, DEFAULT_MODEL, modelAliases, modelTable } from "@halyard/anthropic";
import { type CallModel, isRecord, type ModelAdapter, ModelError, type QueryDeps } from "@halyard/core";
import { type Check, invalidOption, name, withMethods } from "./option-checks.js";
import type { AgentOptions } from "./options.js";

/** An id for the built-in client, or a model that brings its own. */
export type ModelChoice = string | ModelAdapter;

export const modelChoice: Check = (value, path) => {
  if (!isRecord(value)) return name(value, path);
  if ("doStream" in value) throw invalidOption(path, "is an AI SDK model. Wrap it in fromAiSdk from halyard/ai-sdk");
  withMethods("a model id or fromAiSdk(model)", "callModel")(value, path);
};

export function idOf(choice: ModelChoice): string {
  return typeof choice === "string" ? choice : choice.id;
}

/** Each model that the options name, with the option that names it. */
function choicesIn({
  model = DEFAULT_MODEL,
  fallbackModel,
  modelAliases: aliases = {},
}: AgentOptions): [string, ModelChoice][] {
  const named = Object.entries(aliases).map(([alias, choice]) => [`modelAliases.${alias}`, choice]);
  const all = [["model", model], ["fallbackModel", fallbackModel], ...named];
  return all.filter((pair): pair is [string, ModelChoice] => pair[1] !== undefined);
}

function adaptersIn(options: AgentOptions): Map<string, ModelAdapter> {
  return new Map(choicesIn(options).flatMap(([, choice]) => (typeof choice === "string" ? [] : [[choice.id, choice]])));
}

/** A host that chose another provider has not agreed to send anything to Anthropic, whatever key is lying around. */
function usesBuiltInClient({ model, anthropic }: AgentOptions): boolean {
  return typeof model !== "object" || anthropic !== undefined;
}

export function checkRoutes(options: AgentOptions): void {
  const adapters = adaptersIn(options);
  for (const [path, choice] of choicesIn(options)) {
    const id = idOf(choice);
    const adapter = adapters.get(id);
    if (adapter && adapter !== choice) {
      throw invalidOption(
        path,
        `shares the id ${id} with another model. Use one value for both, or fromAiSdk(model, { id })`,
      );
    }
    if (!adapter && !usesBuiltInClient(options)) {
      throw invalidOption(path, "is an id, which only Anthropic's client can serve. Use fromAiSdk, or set `anthropic`");
    }
  }
}

export function modelRouter(options: AgentOptions): CallModel {
  const adapters = adaptersIn(options);
  const builtIn = usesBuiltInClient(options) ? anthropicModel(options.anthropic) : unserved;
  if (adapters.size === 0) return builtIn;
  return (request, call) => (adapters.get(request.model)?.callModel ?? builtIn)(request, call);
}

const unserved: CallModel = ({ model }) => {
  const message = `This agent has no model ${model}. Give it in \`modelAliases\`, or set \`anthropic\`.`;
  throw new ModelError({ kind: "model_not_found", message });
};

export function factsOfModels(options: AgentOptions): QueryDeps["modelFacts"] {
  const { models = {} } = options;
  const table = modelTable(models);
  const own = [...adaptersIn(options).values()].map(({ id, model, facts }) => [
    id,
    { ...table(model), ...facts, ...models[id] },
  ]);
  return own.length === 0 ? table : modelTable({ ...models, ...Object.fromEntries(own) });
}

/** Beside an adapter, a name that the host has not given a model to means the current one. */
export function aliasResolver(options: AgentOptions): QueryDeps["resolveModel"] {
  const adapters = adaptersIn(options);
  const given = Object.entries(options.modelAliases ?? {}).flatMap(([alias, choice]) =>
    choice ? [[alias, idOf(choice)]] : [],
  );
  const resolve = modelAliases(Object.fromEntries(given));
  return (wanted, current) => {
    // An adapter's id may look like a first-party one, and must not lead to the first-party models.
    const id = resolve(wanted, adapters.has(current) ? "" : current);
    return id && (adapters.has(id) || usesBuiltInClient(options)) ? id : current;
  };
}
