const ALIASES = new Map([
  ["haiku", "claude-haiku-5-5"],
  ["sonnet", "claude-sonnet-5-6"],
  ["opus", "claude-opus-5-6"],
  ["fable", "claude-fable-5-2"],
]);

/**
 * Turns "haiku", "inherit" and the like into a model id. Cloud platforms and other providers have ids of
 * their own, so there an alias means the current model unless `overrides` says otherwise.
 */
export function modelAliases(
  overrides: Readonly<Record<string, string>> = {},
): (name: string, current: string) => string {
  return (name, current) => {
    if (Object.hasOwn(overrides, name)) return overrides[name] as string;
    if (name !== "inherit" && !ALIASES.has(name)) return name;
    return (/^claude-[\w-]+$/.test(current) && ALIASES.get(name)) || current;
  };
}
