import { PERMISSION_MODES, type PermissionMode } from "@halyard/core";
import { askHost, type CanUseTool, permissionMode } from "@halyard/permissions";
import type { Feature } from "../feature.js";
import { callback, oneOf } from "../option-checks.js";

export interface PermissionOptions {
  readonly permissionMode?: PermissionMode | undefined;
  /** Answers the calls that ask. Without it, an ask pauses the run. */
  readonly canUseTool?: CanUseTool | undefined;
}

export const permissions: Feature<PermissionOptions> = {
  checks: { permissionMode: oneOf(...PERMISSION_MODES), canUseTool: callback },
  extensions: ({ options }) => [
    permissionMode(options.permissionMode ?? "default"),
    ...(options.canUseTool ? [askHost(options.canUseTool)] : []),
  ],
};

export type PermissionMethods = Record<never, never>;
