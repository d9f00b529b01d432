export { type RecordingModel, recordModel } from "./record.js";
export { type ReplayedModel, type ReplayOptions, replayModel } from "./replay.js";
export type { SecretOptions } from "./secrets.js";
