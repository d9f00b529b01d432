import type { JsonObject } from "@halyard/core";
import { objectIn } from "./json-file.js";

const REFERENCE = /\$\{user_config\.(\w+)\}/g;

/** A plugin's `userConfig`: its defaults, under what `pluginConfigs` sets. */
export function optionsOf(manifest: JsonObject, settings: JsonObject, id: string): Map<string, string> {
  const given = objectIn(objectIn(objectIn(settings.pluginConfigs)?.[id])?.options);
  return new Map(
    Object.entries(objectIn(manifest.userConfig) ?? {}).flatMap(([key, declared]) => {
      const value = given?.[key] ?? objectIn(declared)?.default;
      return value === undefined ? [] : [[key, typeof value === "string" ? value : JSON.stringify(value)] as const];
    }),
  );
}

/** Fills in `${user_config.KEY}`. Throws for one that has no value, or that a shell would read. */
export function withOptions(
  config: JsonObject,
  options: ReadonlyMap<string, string>,
  { isHooks }: { readonly isHooks: boolean },
): JsonObject {
  function fill(this: JsonObject, key: string, value: unknown): unknown {
    if (typeof value !== "string") return value;
    const isShellCode = isHooks ? key === "command" && this.args === undefined : key === "headersHelper";
    return value.replace(REFERENCE, (reference, name: string) => {
      if (isShellCode) throw new Error(`${reference} cannot stand in a shell command. Use $CLAUDE_PLUGIN_OPTION_…`);
      const option = options.get(name);
      if (option === undefined) throw new Error(`${reference} has no value. Set it in \`pluginConfigs\``);
      return option;
    });
  }
  return JSON.parse(JSON.stringify(config, fill));
}
