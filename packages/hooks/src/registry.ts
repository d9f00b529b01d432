import { type ConfigLayer, configOf, type RunScope, warning } from "@halyard/core";
import { compileLayer, type Hook, isFromCode, type LayerHooks, nameOf } from "./config.js";

/** Knows which hooks are in force for a run. */
export class HookRegistry {
  readonly #compiled = new WeakMap<ConfigLayer, LayerHooks>();

  /** Strongest layer first, whatever their matchers say. */
  hooksOf(run: RunScope, event: string): Hook[] {
    if (run.view.run?.started.options?.withoutHooks === true) return [];
    const layers = layersOf(run);
    const isManagedOnly = layers.some(
      ({ source, settings }) => source === "managed" && settings?.allowManagedHooksOnly === true,
    );
    const switching = layers.find(({ settings }) => typeof settings?.disableAllHooks === "boolean");
    const disabledBy = switching?.settings?.disableAllHooks ? switching.source : undefined;

    return layers.flatMap((layer) => {
      if (layer.hooks === undefined) return [];
      const isLockedOut = disabledBy === "managed" || (isManagedOnly && layer.source !== "managed");
      const isSwitchedOff = disabledBy !== undefined && layer.source !== "managed";
      if (!isFromCode(layer) && (isLockedOut || isSwitchedOff)) return [];
      const { byEvent } = this.#compile(layer, run);
      // An agent's own file calls its end Stop.
      const events = event === "SubagentStop" && layer.source === "agent" ? [event, "Stop"] : [event];
      // No file can switch off a callback, which is part of the host's program.
      return events
        .flatMap((name) => byEvent.get(name) ?? [])
        .filter((hook) => (!isLockedOut || hook.handler.type === "callback") && !isSpent(hook, run));
    });
  }

  #compile(layer: ConfigLayer, run: RunScope): LayerHooks {
    const known = this.#compiled.get(layer);
    if (known) return known;
    const compiled = compileLayer(layer);
    this.#compiled.set(layer, compiled);
    for (const event of compiled.unknownEvents) {
      run.emit(warning("hook_unknown_event", `In ${nameOf(layer)}, ${event} is no hook event, so it never fires.`));
    }
    return compiled;
  }
}

/** Guards that were added to a session hold for its subagents too. */
function layersOf(run: RunScope): ConfigLayer[] {
  if (!run.parent) return configOf(run);
  const inherited = layersOf(run.parent).filter(({ source }) => source === "session" || source === "skill");
  return [...new Set([...configOf(run), ...inherited])];
}

/** The state key that marks a `once` hook as run. Settings files cannot have one, as in Claude Code. */
export function onceKey({ handler, layer, place }: Hook): string | undefined {
  return handler.once && (layer.source === "skill" || isFromCode(layer)) ? `hook_ran:${place}` : undefined;
}

function isSpent(hook: Hook, run: RunScope): boolean {
  const key = onceKey(hook);
  return key !== undefined && run.view.values.has(key);
}

export function withoutDuplicates(hooks: readonly Hook[]): Hook[] {
  const seen = new Set<unknown>();
  return hooks.filter(({ identity }) => !seen.has(identity) && seen.add(identity));
}
