import type { Awaitable, Extension } from "@halyard/core";
import type { SessionHub } from "@halyard/session";
import type { ToolRegistry } from "@halyard/tools";
import type { Checks } from "./option-checks.js";
import type { AgentOptions } from "./options.js";

/** What the features of one agent are wired to. */
export interface Wiring {
  readonly options: AgentOptions;
  readonly hub: SessionHub;
  readonly tools: ToolRegistry;
  /** A value that features share, made once per agent by calling `create`, which is also its key. */
  shared<Value>(create: (wiring: Wiring) => Value): Value;
}

/** Turns some of the options into extensions. */
export interface Feature<Options, Methods = unknown> {
  /** Run by `createAgent` itself, so that a mistake shows at once. */
  readonly checks: Checks<Options>;
  /** For mistakes that involve more than one option. */
  readonly checkTogether?: (options: AgentOptions) => void;
  /** Called once, at first use. Import what is heavy here, and only if the options call for it. */
  readonly extensions: (wiring: Wiring) => Awaitable<readonly Extension[]>;
  /** What it adds to the `Agent`. */
  readonly methods?: (wiring: Wiring) => Methods;
}
