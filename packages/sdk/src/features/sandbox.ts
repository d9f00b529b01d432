import type { Feature } from "../feature.js";

export type SandboxOptions = Record<never, never>;

export const sandbox: Feature<SandboxOptions> = { checks: {}, extensions: () => [] };
