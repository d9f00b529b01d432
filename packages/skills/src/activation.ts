import type { ConfigLayer, EntryDraft, Json, Projection, RunScope, SettingsChanged, StateChanges } from "@halyard/core";
import type { Placeholders } from "./placeholders.js";
import type { Skill } from "./skill.js";

const KEY_PREFIX = "activeSkill:";

/** What a skill changes for the rest of its run. It is logged, so it holds across a pause or a crash. */
export interface Activation {
  readonly runId: string | undefined;
  readonly layer: ConfigLayer;
  /** `null` once it has been applied, so that it does not undo a later fallback. */
  readonly settings?: SettingsChanged["settings"] | null | undefined;
}

interface ActivationKeys {
  /** Which keys to look at, since the view holds many. The values decide, as an attempt may have been discarded. */
  readonly current: Set<string>;
  /** Those of slash commands whose text has yet to join the conversation. */
  readonly undelivered: Set<string>;
  /** Those of steers that came too late for an earlier run, and so belong to this one. */
  readonly carried: ReadonlySet<string>;
}

export const activationKeys: Projection<ActivationKeys> = {
  initial: () => ({ current: new Set(), undelivered: new Set(), carried: new Set() }),
  fold(keys, entry, view) {
    if (entry.type === "run_started") {
      const waiting = view.queuedInput.size > 0 ? keys.undelivered : [];
      return { current: new Set(waiting), undelivered: new Set(waiting), carried: new Set(waiting) };
    }
    if (entry.type === "message" && entry.origin === "user") keys.undelivered.clear();
    if ((entry.type !== "tool_finished" && entry.type !== "state_changed") || !entry.state) return keys;
    for (const [key, value] of Object.entries(entry.state)) {
      if (!key.startsWith(KEY_PREFIX)) continue;
      keys.current.add(key);
      const isNew = (value as Partial<Activation> | null)?.settings !== null;
      if (entry.type === "state_changed" && isNew) keys.undelivered.add(key);
    }
    return keys;
  },
};

export function activationOf(skill: Skill, variables: Placeholders, run: RunScope): Activation | undefined {
  const { allowedTools, disallowedTools, hooks, model, effort, file, plugin } = skill;
  if (!(allowedTools || disallowedTools || hooks || model || effort)) return undefined;
  const filled = (rules: readonly string[] = []): string[] => rules.map((rule) => variables.fill(rule));
  const permissions = { allow: filled(allowedTools), deny: filled(disallowedTools) };
  const settings = {
    ...(model && model !== "inherit" && { model: run.deps.resolveModel(model, run.settings.model) }),
    ...(effort && { effort }),
  } as SettingsChanged["settings"];
  return {
    runId: run.view.run?.started.runId,
    layer: { source: "skill", file, plugin, variables: skill.variables, permissions, hooks },
    settings: Object.keys(settings).length > 0 ? settings : undefined,
  };
}

export function activate(name: string, activation: Activation | undefined): StateChanges {
  return activation ? { [KEY_PREFIX + name]: JSON.parse(JSON.stringify(activation)) } : {};
}

/** Holds a skill's layer while its commands, or its subagent, run. */
export async function whileActive<Result>(
  activation: Activation | undefined,
  run: RunScope,
  work: () => Promise<Result>,
): Promise<Result> {
  if (activation) heldLayers(run).add(activation.layer);
  try {
    return await work();
  } finally {
    if (activation) heldLayers(run).delete(activation.layer);
  }
}

/** Those of the runs above count too, so that starting a child is no way round `disallowed-tools`. */
export function activeLayers(run: RunScope): ConfigLayer[] {
  const inherited = run.parent ? activeLayers(run.parent) : [];
  return [...heldLayers(run), ...activations(run).map(([, { layer }]) => layer), ...inherited];
}

/** The model and effort of the skills that have been loaded since the last request. */
export function pendingSettings(run: RunScope): EntryDraft[] {
  return activations(run).flatMap(([key, { settings, ...applied }]): EntryDraft[] =>
    settings
      ? [
          { type: "settings_changed", settings, reason: "skill" },
          { type: "state_changed", state: { [key]: { ...applied, settings: null } as unknown as Json } },
        ]
      : [],
  );
}

function activations({ view }: RunScope): [string, Activation][] {
  const { current, carried } = view.state(activationKeys);
  return [...current].flatMap((key): [string, Activation][] => {
    const activation = view.values.get(key) as Activation | undefined;
    const isOfThisRun = carried.has(key) || activation?.runId === view.run?.started.runId;
    return activation && isOfThisRun ? [[key, activation]] : [];
  });
}

function heldLayers(run: RunScope): Set<ConfigLayer> {
  return run.local(heldLayers, () => new Set<ConfigLayer>());
}
