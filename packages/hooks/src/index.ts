export type { HookEvent } from "./events.js";
export { hooks } from "./hooks.js";
export type {
  HookCallback,
  HookGroup,
  HookHandler,
  HookInput,
  HookOutput,
  HookServices,
  HookSettings,
  Hooks,
} from "./types.js";
