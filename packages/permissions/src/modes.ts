import { type Extension, on, type PermissionMode } from "@halyard/core";
import { answerAsk, authorize } from "@halyard/tools";

export function permissionMode(mode: PermissionMode): Extension {
  return {
    name: "permission-mode",
    handlers: [
      on(authorize, () =>
        mode === "bypassPermissions"
          ? { behavior: "allow", reason: "The mode is bypassPermissions.", source: "mode" }
          : undefined,
      ),
      on(answerAsk, ({ verdict }) =>
        mode === "dontAsk"
          ? { behavior: "deny", message: `${verdict.reason} Nobody can be asked in dontAsk mode.`, source: "mode" }
          : undefined,
      ),
    ],
  };
}
