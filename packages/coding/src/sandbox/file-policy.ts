import type { ConfigLayer } from "@halyard/core";
import type { PathPattern, RuledPaths, StandingFileRules } from "@halyard/tools";
import { settingIn } from "./settings.js";

/** What the settings and rules say about files, before the disk is looked at. */
export interface FilePolicy {
  readonly home: string;
  readonly workingDirectories: readonly string[];
  readonly allowWrite: readonly PathPattern[];
  readonly denyWrite: readonly PathPattern[];
  readonly denyRead: readonly PathPattern[];
  readonly allowRead: readonly PathPattern[];
  /** These and `unreadable` are not lifted by `allowRead`. */
  readonly credentials: readonly PathPattern[];
  readonly unreadable: RuledPaths;
  readonly unwritable: RuledPaths;
}

interface Place {
  readonly cwd: string;
  readonly home: string;
}

export function filePolicy(layers: readonly ConfigLayer[], rules: StandingFileRules, place: Place): FilePolicy {
  const { workingDirectories, writable, unreadable, unwritable } = rules;
  const listed = (name: string): PathPattern[] =>
    layers.flatMap((layer) =>
      (settingIn(layer, `filesystem.${name}`, "texts") ?? []).map((path) => settingPath(path, layer, place)),
    );
  return {
    home: place.home,
    workingDirectories,
    // What lies in the session's directory is writable anyway, and need not be searched for.
    allowWrite: [...listed("allowWrite"), ...writable].filter(
      ({ base, glob }) => base !== place.cwd || glob.includes(".."),
    ),
    denyWrite: listed("denyWrite"),
    denyRead: [
      ...listed("denyRead"),
      ...CREDENTIAL_PATHS.map((path) => settingPath(path, { source: "option" }, place)),
    ],
    allowRead: listed("allowRead"),
    credentials: layers.flatMap((layer) =>
      (settingIn(layer, "credentials.files", "files") ?? []).map(({ path }) => settingPath(path, layer, place)),
    ),
    unreadable,
    unwritable,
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
