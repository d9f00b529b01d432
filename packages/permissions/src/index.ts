export * from "./can-use-tool.js";
export { modeOf } from "./mode.js";
export { matchesRule, permissionPolicy } from "./permissions.js";
export { planReminder, planTools } from "./plan-mode.js";
export { PROTECTED_FILES, PROTECTED_FOLDERS } from "./protected-paths.js";
export { ruleProblem } from "./rule.js";
export { standingRules } from "./standing-rules.js";
