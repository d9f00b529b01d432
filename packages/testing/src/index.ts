export { type FakeClock, type FakeClockOptions, fakeClock } from "./fake-clock.js";
export { fault } from "./faults.js";
export { type MockApi, startMockApi } from "./mock-api.js";
export * from "./script.js";
export { type ScriptedModel, scriptedModel } from "./scripted-model.js";
export type { ModelRecord, SimulatorOptions } from "./simulator.js";
export { type StoreCheck, storeConformance } from "./store-conformance/index.js";
export { type TestToolOptions, type TestToolResult, testTool } from "./test-tool.js";
export type { WireBody } from "./wire.js";
