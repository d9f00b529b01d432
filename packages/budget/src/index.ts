export { outputTarget } from "./output-target.js";
export { stopRepeatedFailures } from "./repeated-failures.js";
export { spendingCap } from "./spending-cap.js";
