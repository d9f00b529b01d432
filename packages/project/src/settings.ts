import { join } from "node:path";
import { AgentError, type JsonObject, PERMISSION_MODES } from "@halyard/core";
import { diagnosticOf, FileProblem, type Files } from "./files.js";
import { combined, type JsonFile, objectIn, readJson } from "./json-file.js";
import { describeDiagnostic, type Origin, type ProjectRequest, type SettingsFile } from "./project.js";
import { projectOrigin, restrictionsIn, withheldKeys } from "./trust.js";

/** Says what is wrong with a permission rule, if anything. */
export type RuleCheck = (rule: string, behavior: "allow" | "ask" | "deny") => string | undefined;

export interface Settings extends SettingsFile {
  /** `values` without what is malformed or not trusted. */
  readonly usable: JsonObject;
}

const BEHAVIORS = ["allow", "ask", "deny"] as const;
const PERMISSION_KEYS = new Set<string>([
  ...BEHAVIORS,
  "defaultMode",
  "additionalDirectories",
  "disableBypassPermissionsMode",
  "disableAutoMode",
  "blockReadsOutsideWorkingDirectories",
  "blockWritesOutsideWorkingDirectories",
]);

/** Strongest first. Throws `invalid_config` for a file that cannot be read, since it may hold denies. */
export function readSettings(files: Files, request: ProjectRequest, checkRule: RuleCheck): Settings[] {
  const { cwd, roots, sources } = request;
  const managed: Origin = { source: "managed", isTrusted: true };
  const dropIns = join(roots.managed, "managed-settings.d");
  const dropInNames = sources.includes("managed") ? orFail(dropIns, () => files.names(dropIns, managed)) : [];
  const weakestFirst: [string, Origin][] = [
    [join(roots.user, "settings.json"), { source: "user", isTrusted: true }],
    [join(cwd, ".claude", "settings.json"), projectOrigin(request, cwd, "project")],
    [join(cwd, ".claude", "settings.local.json"), projectOrigin(request, cwd, "local")],
    [join(roots.managed, "managed-settings.json"), managed],
    ...dropInNames
      .filter((name) => name.endsWith(".json"))
      .map((name): [string, Origin] => [join(dropIns, name), managed]),
  ];
  return (
    weakestFirst
      .filter(([, { source }]) => sources.some((named) => named === source))
      // In the home directory, the project's file is the user's.
      .filter(([file], index, all) => all.findIndex(([other]) => other === file) === index)
      .flatMap(([file, origin]) => orFail(file, () => readOne(files, file, origin, checkRule)))
      .reverse()
  );
}

export function mergeSettings(strongestFirst: readonly Settings[]): JsonObject {
  return strongestFirst.reduceRight<JsonObject>((merged, { usable }) => {
    const { fallbackModel = merged.fallbackModel } = usable;
    return { ...(combined(merged, usable) as JsonObject), ...(fallbackModel !== undefined && { fallbackModel }) };
  }, {});
}

function orFail<Value>(file: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    const problem = describeDiagnostic(diagnosticOf(file, error));
    throw new AgentError("invalid_config", `${problem}. Settings may hold deny rules, so nothing runs without them.`);
  }
}

function readOne(files: Files, file: string, origin: Origin, checkRule: RuleCheck): Settings[] {
  const json = readJson(files, file, origin);
  if (!json) return [];
  const { values, positionOf } = json;
  if (json.isBlank) files.report(file, "it is empty. If that is meant, write {}");
  const report: Report = (message, ...where) => files.report(file, message, positionOf(...where));
  for (const key of ["permissions", "sandbox", "hooks"]) {
    const isMisshapen = values[key] !== undefined && values[key] !== null && !objectIn(values[key]);
    if (isMisshapen && key === "hooks") report("`hooks` must be an object with a list for each event", key);
    else if (isMisshapen) throw new FileProblem(`\`${key}\` must be an object`, positionOf(key));
  }
  for (const key of Object.keys(values)) {
    const isMisplaced = key !== "permissions" && /^(permissions?|deny|ask|allow|(dis)?allowedTools)$/i.test(key);
    if (isMisplaced) report(`\`${key}\` has no effect. Rules go in \`permissions.allow\`, \`ask\` and \`deny\``, key);
  }
  const checked = {
    ...values,
    ...(values.permissions && { permissions: permissionsIn(json, origin, checkRule, report) }),
    ...(values.env !== undefined && { env: envIn(json, report) }),
  };
  const withheld = origin.isTrusted ? [] : withheldKeys(values);
  if (withheld.length > 0) files.report(file, `without \`trustProject\`, these are ignored: ${withheld.join(", ")}`);
  return [{ ...origin, file, values, usable: origin.isTrusted ? checked : restrictionsIn(checked) }];
}

type Report = (message: string, ...where: Parameters<JsonFile["positionOf"]>) => void;

function permissionsIn(json: JsonFile, origin: Origin, checkRule: RuleCheck, report: Report): JsonObject {
  const { defaultMode, ...permissions } = objectIn(json.values.permissions) ?? {};
  for (const key of Object.keys(permissions)) {
    if (!PERMISSION_KEYS.has(key)) report(`\`permissions.${key}\` is not a setting, and has no effect`, key);
  }
  const lists = BEHAVIORS.filter((behavior) => permissions[behavior]).map((behavior) => {
    const rules = [permissions[behavior]].flat().filter((rule) => {
      if (typeof rule !== "string" && behavior !== "allow") {
        throw new FileProblem(`\`permissions.${behavior}\` must be a list of text`, json.positionOf(behavior, rule));
      }
      const problem = typeof rule === "string" ? checkRule(rule, behavior) : "it is not text";
      if (problem) report(`the ${behavior} rule ${JSON.stringify(rule)} is malformed: ${problem}`, behavior, rule);
      // Whoever matches rules decides how much a malformed restriction covers.
      return problem === undefined || behavior !== "allow";
    });
    // Text that is copied from a web page has no-break spaces, with which a rule would never match.
    return [behavior, rules.map((rule) => String(rule).replaceAll("\u00A0", " ").trim())];
  });

  const isProjects = origin.source === "project" || origin.source === "local";
  const modes = PERMISSION_MODES.filter((mode) => !isProjects || (mode !== "auto" && mode !== "bypassPermissions"));
  const mode = modes.find((known) => known === (defaultMode === "manual" ? "default" : defaultMode));
  if (defaultMode !== undefined && !mode) {
    report(`\`defaultMode\` is ignored: here it must be one of ${modes.join(", ")}`, "defaultMode");
  }
  const locks = ["disableBypassPermissionsMode", "disableAutoMode"]
    .filter((key) => /^(true|disabled?)$/i.test(String(permissions[key])))
    .map((key) => [key, "disable"]);
  return { ...permissions, ...Object.fromEntries([...lists, ...locks]), ...(mode && { defaultMode: mode }) };
}

function envIn({ values }: JsonFile, report: Report): JsonObject {
  if (!objectIn(values.env)) report("`env` must be an object, and is ignored", "env");
  return Object.fromEntries(
    Object.entries(objectIn(values.env) ?? {}).flatMap(([name, value]) => {
      if (typeof value !== "object") return [[name, String(value)]];
      report(`\`env.${name}\` must be text, and is ignored`, name);
      return [];
    }),
  );
}
