import type { PermissionRules } from "./entries.js";
import { definePoint } from "./extension.js";
import type { JsonObject } from "./json.js";
import type { Env } from "./process.js";
import type { RunScope } from "./scope.js";

/** Strongest first. */
const CONFIG_SOURCES = [
  "managed",
  "session",
  "agent",
  "skill",
  "option",
  "local",
  "project",
  "user",
  "plugin",
] as const;
export type ConfigSource = (typeof CONFIG_SOURCES)[number];

/** The `permissions` object of a settings file. */
export interface PermissionSettings extends PermissionRules {
  readonly defaultMode?: string | undefined;
  readonly additionalDirectories?: readonly string[] | undefined;
  readonly disableBypassPermissionsMode?: "disable" | undefined;
  readonly disableAutoMode?: "disable" | undefined;
  readonly blockReadsOutsideWorkingDirectories?: boolean | undefined;
  readonly blockWritesOutsideWorkingDirectories?: boolean | undefined;
}

/**
 * Configuration from one place, in the shape of a settings file. Whoever supplies a layer has already
 * taken out what is not trusted; whoever reads a member validates it, and honours the managed locks.
 */
export interface ConfigLayer {
  readonly source: ConfigSource;
  /** For messages. */
  readonly file?: string | undefined;
  /** Where `/path` rules and relative sandbox paths start. Default: the session's directory. */
  readonly root?: string | undefined;
  /** The name of the plugin that it comes from. */
  readonly plugin?: string | undefined;
  /** Such as CLAUDE_PLUGIN_ROOT, for this layer's own hooks and servers. */
  readonly variables?: Env | undefined;

  readonly permissions?: PermissionSettings | undefined;
  /** By event. */
  readonly hooks?: Readonly<Record<string, unknown>> | undefined;
  readonly sandbox?: JsonObject | undefined;
  /** By name, with `${VAR}` not yet expanded. */
  readonly mcpServers?: Readonly<Record<string, unknown>> | undefined;
  readonly env?: Env | undefined;
  /** The file's other keys, such as `disableAllHooks` and `allowManagedHooksOnly`. */
  readonly settings?: JsonObject | undefined;
}

/** Collect. Asked often: do the reading in `load`, and return the same layer objects while nothing changes. */
export const configLayers = definePoint<(run: RunScope) => readonly ConfigLayer[]>("config_layers");

/** The layers in force, strongest first. Readers can cache what they compile by a layer's identity. */
export function configOf(run: RunScope): ConfigLayer[] {
  const layers: ConfigLayer[] = [];
  for (const layersOf of run.handlers(configLayers)) for (const layer of layersOf(run)) layers.push(layer);
  return layers.length > 1 ? layers.sort(byStrength) : layers;
}

/** Whether any layer passes `test`. It spares the gathering and sorting of `configOf`. */
export function someLayer(run: RunScope, test: (layer: ConfigLayer) => boolean): boolean {
  return run.handlers(configLayers).some((layersOf) => layersOf(run).some(test));
}

function byStrength(a: ConfigLayer, b: ConfigLayer): number {
  return CONFIG_SOURCES.indexOf(a.source) - CONFIG_SOURCES.indexOf(b.source);
}
