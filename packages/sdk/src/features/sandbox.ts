import type { SandboxSettings } from "@halyard/coding";
import { configLayers, isHandled, type JsonObject, on } from "@halyard/core";
import type { Feature } from "../feature.js";
import { boolean, count, listOf, name, shape, text } from "../option-checks.js";

export interface SandboxOptions {
  /** Confines the Bash tool. Shaped like `sandbox` in a settings file. */
  readonly sandbox?: SandboxSettings | undefined;
}

const names = listOf(name);

export const sandbox: Feature<SandboxOptions> = {
  checks: {
    sandbox: shape({
      enabled: boolean,
      failIfUnavailable: boolean,
      autoAllowBashIfSandboxed: boolean,
      allowUnsandboxedCommands: boolean,
      excludedCommands: names,
      filesystem: shape({ allowWrite: names, denyWrite: names, denyRead: names, allowRead: names }),
      network: shape({
        allowedDomains: names,
        deniedDomains: names,
        allowAllUnixSockets: boolean,
        allowUnixSockets: names,
        allowLocalBinding: boolean,
        httpProxyPort: count,
        socksProxyPort: count,
      }),
      credentials: shape({
        files: listOf(shape({ path: name, mode: text }, ["path"])),
        envVars: listOf(shape({ name, mode: text }, ["name"])),
      }),
    }),
  },
  async extensions({ options }) {
    const hostHasLayers = isHandled(configLayers, options.extensions ?? []);
    if (!options.sandbox && !options.settingSources?.length && !hostHasLayers) return [];
    const [{ sandbox }, { PROTECTED_FILES, PROTECTED_FOLDERS, standingRules }] = await Promise.all([
      import("@halyard/coding"),
      import("@halyard/permissions"),
    ]);
    const layers = options.sandbox ? [{ source: "option", sandbox: options.sandbox as JsonObject } as const] : [];
    return [
      { name: "sandbox-option", handlers: [on(configLayers, () => layers)] },
      sandbox({ protectedNames: [...PROTECTED_FOLDERS, ...PROTECTED_FILES], rules: standingRules() }),
    ];
  },
};
