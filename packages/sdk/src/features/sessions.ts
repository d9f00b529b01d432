import type { Feature } from "../feature.js";

export type SessionsOptions = Record<never, never>;

export const sessions: Feature<SessionsOptions> = { checks: {}, extensions: () => [] };

export type SessionsMethods = Record<never, never>;
