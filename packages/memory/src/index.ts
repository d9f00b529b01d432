export { memoryFolderOf } from "./location.js";
export { longTermMemory, type MemoryConfig } from "./memory.js";
export type { FrontmatterReader } from "./memory-folder.js";
export { keepSessionNotes } from "./session-notes.js";
