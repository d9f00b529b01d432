import { type ModelOptions, model } from "./model.js";
import { type PermissionOptions, permissions } from "./permissions.js";
import { type PromptOptions, prompt } from "./prompt.js";

export type FeatureOptions = ModelOptions & PromptOptions & PermissionOptions;

/** In the order in which their handlers are consulted. */
export const FEATURES = [model, prompt, permissions] as const;
