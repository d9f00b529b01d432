import type { PermissionMode, RunScope } from "@halyard/core";
import { type ConfigLayer, configOf, PERMISSION_MODE_STATE_KEY, PERMISSION_MODES } from "@halyard/core";

/** The mode in force. A child cannot leave an ancestor's plan mode. */
export function modeOf(run: RunScope, layers: readonly ConfigLayer[] = configOf(run)): PermissionMode {
  const inherited = run.parent && modeOf(run.parent);
  if (inherited === "plan") return inherited;
  const own = inherited ? layers.filter(({ source }) => source === "agent") : layers;
  const mode = asMode(run.view.values.get(PERMISSION_MODE_STATE_KEY)) ?? configuredMode(own) ?? inherited ?? "default";
  const lock =
    mode === "auto" ? "disableAutoMode" : mode === "bypassPermissions" ? "disableBypassPermissionsMode" : undefined;
  return lock && layers.some(({ permissions }) => permissions?.[lock] === "disable") ? "default" : mode;
}

export function configuredMode(layers: readonly ConfigLayer[]): PermissionMode | undefined {
  return asMode(layers.find(({ permissions }) => permissions?.defaultMode)?.permissions?.defaultMode);
}

/** What is not a mode, such as the alias "manual", counts as the default one. */
function asMode(value: unknown): PermissionMode | undefined {
  return value === undefined ? undefined : (PERMISSION_MODES.find((mode) => mode === value) ?? "default");
}
