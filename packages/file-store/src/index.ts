export { type FileStoreOptions, fileStore } from "./file-store.js";
export { LeaseKeeper, type LeaseOptions, leaseMsOf } from "./lease-keeper.js";
export { type ProcessIdentity, processIdentity } from "./process-identity.js";
