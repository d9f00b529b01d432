import { resolve } from "node:path";
import { createDeps, type Extension, type QueryDeps } from "@halyard/core";
import { SessionHub } from "@halyard/session";
import { ToolRegistry, toolDeps } from "@halyard/tools";
import type { Wiring } from "./feature.js";
import { usableFacts } from "./features/context.js";
import { FEATURES } from "./features/index.js";
import { modelDeps, requestSettings } from "./features/model.js";
import type { AgentOptions } from "./options.js";

// The global `crypto` would load all of Web Crypto first.
const newId = (): string => process.getBuiltinModule("node:crypto").randomUUID();

/** One agent's parts. Its extensions are built at first use, so that creating an agent loads nothing. */
export class AgentWiring implements Wiring {
  readonly options: AgentOptions;
  readonly hub: SessionHub;
  readonly tools: ToolRegistry;
  readonly #ownExtensions: readonly Extension[];
  readonly #shared = new Map<unknown, unknown>();
  #deps: Promise<QueryDeps> | undefined;

  constructor(options: AgentOptions, ownExtensions: readonly Extension[]) {
    this.options = options;
    this.#ownExtensions = ownExtensions;
    this.tools = new ToolRegistry(options.tools ?? []);
    this.hub = new SessionHub({
      deps: () => (this.#deps ??= this.#build()),
      tools: this.tools,
      newId: options.deps?.newId ?? newId,
      settings: requestSettings(options),
      maxTurns: options.maxTurns,
      store: options.store,
      cwd: resolve(options.cwd ?? "."),
      env: options.env,
    });
  }

  shared<Value>(create: (wiring: Wiring) => Value): Value {
    if (!this.#shared.has(create)) this.#shared.set(create, create(this));
    return this.#shared.get(create) as Value;
  }

  async close(): Promise<void> {
    await this.hub.close();
    const built = await this.#deps?.catch(() => undefined);
    const extensions = built?.extensions ?? this.options.extensions ?? [];
    const outcomes = await Promise.allSettled(extensions.map(async (extension) => extension.close?.()));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  async #build(): Promise<QueryDeps> {
    const { options } = this;
    const builtIn = await Promise.all(FEATURES.map(async (feature) => feature.extensions(this)));
    const replaced = Object.entries(options.deps ?? {}).filter(([, dependency]) => dependency !== undefined);
    const deps = { ...modelDeps(options), ...toolDeps(this.tools), newId, ...Object.fromEntries(replaced) };
    return createDeps({
      ...deps,
      modelFacts: usableFacts(options, deps.modelFacts),
      // The host's come first, so that where the first answer wins it can be theirs.
      extensions: [...(options.extensions ?? []), ...builtIn.flat(), ...this.#ownExtensions],
    });
  }
}
