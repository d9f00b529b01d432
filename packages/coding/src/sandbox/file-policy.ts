import { join, resolve } from "node:path";
import type { ConfigLayer } from "@halyard/core";
import { settingIn, specifiersIn } from "./settings.js";

/** `glob` starts at `base`, whose own name may hold any character. */
export interface PathPattern {
  readonly base: string;
  readonly glob: string;
  /** Globs from the same base that it does not cover. */
  readonly except?: readonly string[];
}

/** What the settings and rules say about files, before the disk is looked at. */
export interface FilePolicy {
  readonly home: string;
  readonly workingDirectories: readonly string[];
  readonly allowWrite: readonly PathPattern[];
  readonly denyWrite: readonly PathPattern[];
  readonly denyRead: readonly PathPattern[];
  readonly allowRead: readonly PathPattern[];
  /** From Read rules, which `allowRead` does not lift. */
  readonly neverRead: readonly PathPattern[];
}

export interface Place {
  readonly cwd: string;
  readonly home: string;
}

const READ_TOOLS = ["Read", "Grep", "Glob"];
const EDIT_TOOLS = ["Edit", "Write", "MultiEdit", "NotebookEdit"];

/** `origins` are the directories that a worktree was entered from, where Read rules go on hiding the originals. */
export function filePolicy(layers: readonly ConfigLayer[], place: Place, origins: readonly string[]): FilePolicy {
  const listed = (name: string): PathPattern[] =>
    layers.flatMap((layer) =>
      (settingIn(layer, `filesystem.${name}`, "texts") ?? []).map((path) => settingPath(path, layer, place)),
    );
  // Nobody is asked from inside the sandbox, so what an ask rule covers is closed there too.
  const closed = (tools: readonly string[], cwd: string): PathPattern[] =>
    layers.flatMap((layer) =>
      (["deny", "ask"] as const).flatMap((behavior) =>
        closedPaths(specifiersIn(layer, behavior, tools, layers), layer, { ...place, cwd }),
      ),
    );
  // What a skill or an agent file may edit is no licence for every command.
  const lasting = layers.filter(({ source }) => source !== "skill" && source !== "agent");
  const opened = lasting.flatMap((layer) =>
    specifiersIn(layer, "allow", ["Edit"], layers).map((rule) => rulePath(rule, layer, place)),
  );
  const credentials = layers.flatMap((layer) =>
    (settingIn(layer, "credentials.files", "files") ?? []).map(({ path }) => settingPath(path, layer, place)),
  );
  const additional = layers.flatMap((layer) =>
    (layer.permissions?.additionalDirectories ?? []).map((path) =>
      settingPath(path, { ...layer, root: place.cwd }, place),
    ),
  );
  return {
    home: place.home,
    workingDirectories: [place.cwd, ...additional.map(({ base, glob }) => resolve(base, glob))],
    // What lies in the session's directory is writable anyway, and need not be searched for.
    allowWrite: [...listed("allowWrite"), ...opened].filter(
      ({ base, glob }) => base !== place.cwd || glob.includes(".."),
    ),
    denyWrite: [...listed("denyWrite"), ...closed(EDIT_TOOLS, place.cwd)],
    denyRead: [
      ...listed("denyRead"),
      ...CREDENTIAL_PATHS.map((path) => settingPath(path, { source: "option" }, place)),
    ],
    allowRead: listed("allowRead"),
    neverRead: [...credentials, ...[...new Set([place.cwd, ...origins])].flatMap((cwd) => closed(READ_TOOLS, cwd))],
  };
}

/** A sandboxed command runs unasked and its output goes to the model, so these are hidden unless `allowRead` shows them. */
const CREDENTIAL_PATHS = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".netrc", ".git-credentials", ".pgpass", ".pypirc"],
  ...[".docker/config.json", ".config/gcloud", ".config/gh", ".config/anthropic", ".claude/.credentials.json"],
].map((path) => `~/${path}`);

/** In the sandbox's own settings, `/x` is absolute. */
function settingPath(path: string, { root }: ConfigLayer, { cwd, home }: Place): PathPattern {
  if (/^~(\/|$)/.test(path)) return { base: home, glob: path.slice(2) };
  return path.startsWith("/") ? { base: "/", glob: path.replace(/^\/+/, "") } : { base: root ?? cwd, glob: path };
}

/** In a rule, `//x` is absolute and `/x` starts at the layer's root. */
function rulePath(rule: string, { root }: ConfigLayer, { cwd, home }: Place): PathPattern {
  if (rule.startsWith("//")) return { base: "/", glob: rule.slice(2) };
  if (/^~(\/|$)/.test(rule)) return { base: home, glob: rule.slice(2) };
  return rule.startsWith("/") ? { base: root ?? cwd, glob: rule.slice(1) } : { base: cwd, glob: rule };
}

function closedPaths(rules: readonly string[], layer: ConfigLayer, place: Place): PathPattern[] {
  return rules.flatMap((rule, index) => {
    if (rule.startsWith("!")) return [];
    const pattern = rulePath(rule, layer, place);
    // Whoever denies `/etc/x` may well mean the system's. With one name, as in `/lib/**`, that could stop every command.
    if (/^(\/[^/*?]+){2}/.test(rule)) return [pattern, rulePath(`/${rule}`, layer, place)];
    if (/^(\/|~$|~\/)/.test(rule)) return pattern;
    const exemptions = rules.slice(index).filter((later) => later.startsWith("!"));
    return { ...pattern, glob: atAnyDepth(rule), except: exemptions.map((later) => atAnyDepth(later.slice(1))) };
  });
}

/** A bare name, or a single folder, is meant at any depth. */
function atAnyDepth(rule: string): string {
  const glob = rule.replace(/^\.\//, "");
  return /^(?!\.\.?(\/|$))[^/]+(\/(\*\*)?)?$/.test(glob) ? join("**", glob) : glob;
}
