import type { ConfigLayer, EntryDraft, Json, Projection, RunScope, SettingsChanged, StateChanges } from "@halyard/core";
import type { Placeholders } from "./placeholders.js";
import type { Skill } from "./skill.js";

const KEY_PREFIX = "activeSkill:";

/** What a skill changes for the rest of its run. It is logged, so it holds across a pause or a crash. */
export interface Activation {
  readonly runId: string | undefined;
  readonly layer: ConfigLayer;
  /** Taken out once it has been applied, so that it does not undo a later fallback. */
  readonly settings?: SettingsChanged["settings"] | undefined;
}

/** Which keys to look at, since the view holds many. The values decide, as an attempt may have been discarded. */
export const activationKeys: Projection<Set<string>> = {
  initial: () => new Set(),
  fold(keys, entry) {
    if (entry.type === "run_started") keys.clear();
    if ((entry.type === "tool_finished" || entry.type === "state_changed") && entry.state) {
      for (const key of Object.keys(entry.state)) if (key.startsWith(KEY_PREFIX)) keys.add(key);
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
          { type: "state_changed", state: { [key]: applied as unknown as Json } },
        ]
      : [],
  );
}

function activations({ view }: RunScope): [string, Activation][] {
  return [...view.state(activationKeys)].flatMap((key): [string, Activation][] => {
    const activation = view.values.get(key) as Activation | undefined;
    return activation && activation.runId === view.run?.started.runId ? [[key, activation]] : [];
  });
}

function heldLayers(run: RunScope): Set<ConfigLayer> {
  return run.local(heldLayers, () => new Set<ConfigLayer>());
}
