export { type AiSdkOptions, fromAiSdk } from "./from-ai-sdk.js";
export { type AiSdkTool, fromAiSdkTools } from "./from-ai-sdk-tools.js";
export type { AiSdkModel } from "./specification.js";
export * from "./ui-stream/index.js";
