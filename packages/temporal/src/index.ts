export { temporalBackend } from "./backend.js";
export { type Fleet, type FleetResult, type FleetRun, type FleetSession, temporalClient } from "./client.js";
export type { FleetOptions } from "./dispatch.js";
export { type TemporalWorkerOptions, temporalWorker } from "./worker.js";
