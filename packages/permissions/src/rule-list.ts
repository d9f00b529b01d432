import { domainToASCII } from "node:url";
import type { JsonObject } from "@halyard/core";
import { matchesHost, matchesWildcard } from "@halyard/tools";
import { CommandRules } from "./command-rules.js";
import type { PathRules } from "./path-rules.js";
import { type Behavior, PARAMETER, parseRule, type Rule } from "./rule.js";

export interface NamedTool {
  readonly name: string;
  readonly aliases?: readonly string[] | undefined;
}

/** The rules of one behavior from one source, ready to be matched. */
export class RuleList {
  readonly commands: CommandRules;
  /** Compiled apart from the rest, since that takes a library. */
  paths: Readonly<Record<"read" | "write", PathRules>> | undefined;
  readonly pathRules: Readonly<Record<"read" | "write", Rule[]>> = { read: [], write: [] };
  readonly hosts: { readonly rule: Rule; readonly pattern: string }[] = [];
  readonly #isStrict: boolean;
  readonly #bare = new Map<string, Rule>();
  readonly #bareWildcards: Rule[] = [];
  /** Those that look at a call's subject or input, and malformed ones. */
  readonly #scoped: Rule[] = [];

  constructor(texts: readonly string[], behavior: Behavior) {
    this.#isStrict = behavior !== "allow";
    this.commands = new CommandRules(this.#isStrict);
    for (const text of texts) this.#add(parseRule(text, behavior));
  }

  get needsPaths(): boolean {
    return !this.paths && this.pathRules.read.length + this.pathRules.write.length > 0;
  }

  get malformed(): Rule[] {
    return this.#scoped.filter(({ problem }) => problem);
  }

  compilePaths(Matcher: typeof PathRules): void {
    const { read, write } = this.pathRules;
    this.paths = { read: new Matcher(read, this.#isStrict), write: new Matcher(write, this.#isStrict) };
  }

  /** The rule that is just this name. */
  bare(name: string): Rule | undefined {
    return this.#bare.get(this.#key(name));
  }

  /** The rule that covers every call of the tool. */
  forTool(tool: NamedTool): Rule | undefined {
    for (const name of this.#namesOf(tool)) {
      const rule = this.bare(name) ?? this.#bareWildcards.find((one) => this.#names(one, name));
      if (rule) return rule;
    }
    return undefined;
  }

  forCall(tool: NamedTool, input: JsonObject, subject: string | undefined): Rule | undefined {
    const names = this.#namesOf(tool);
    return this.#scoped.find(
      (rule) => names.some((name) => this.#names(rule, name)) && this.#fits(rule, input, subject),
    );
  }

  forHost(host: string): Rule | undefined {
    const name = plainHost(host);
    return this.bare("WebFetch") ?? this.hosts.find(({ pattern }) => matchesHost(pattern, name))?.rule;
  }

  #add(rule: Rule): void {
    const { tool, specifier, scope } = rule;
    if (rule.problem) {
      // Nobody knows what it was meant to stop, so it stops the tool that it names.
      if (this.#isStrict) this.#scoped.push({ ...rule, tool: tool || "*" });
    } else if (specifier === undefined) {
      // `Tool:*` grants nothing in the files that it comes from.
      if (!this.#isStrict && rule.text.trim().endsWith(":*")) return;
      if (tool.includes("*")) this.#bareWildcards.push(rule);
      else this.#bare.set(this.#key(tool), rule);
    } else {
      const [, parameter, value = ""] = PARAMETER.exec(specifier) ?? [];
      const isPrefixRule = scope === "command" && value === "*";
      if (scope === "subject" || (this.#isStrict && parameter !== undefined && !isPrefixRule)) this.#scoped.push(rule);
      if (scope === "command") this.commands.add(rule);
      if (scope === "host" && parameter === "domain") this.hosts.push({ rule, pattern: plainHost(value) });
      const grantsPaths = this.#isStrict || tool === "Read" || tool === "Edit";
      if ((scope === "read" || scope === "write") && grantsPaths) this.pathRules[scope].push(rule);
    }
  }

  #fits({ specifier = "", scope, problem }: Rule, input: JsonObject, subject: string | undefined): boolean {
    if (problem) return true;
    const [, parameter, pattern = ""] = PARAMETER.exec(specifier) ?? [];
    const value =
      this.#isStrict && parameter !== undefined && Object.hasOwn(input, parameter) ? input[parameter] : undefined;
    if (value !== undefined && typeof value !== "object" && matchesWildcard(pattern, String(value))) return true;
    if (scope !== "subject") return false;
    // With nothing to match it against, a deny holds for every call.
    if (subject === undefined) return this.#isStrict && parameter === undefined;
    const withArguments = specifier.replace(/:\*$/, " *");
    if (
      matchesWildcard(specifier, subject) ||
      (withArguments.endsWith(" *") && matchesWildcard(withArguments, `${subject} `))
    )
      return true;
    return this.#isStrict && matchesWildcard(`${specifier.toLowerCase()} *`, `${subject.toLowerCase()} `);
  }

  #namesOf({ name, aliases }: NamedTool): readonly string[] {
    return this.#isStrict && aliases ? [name, ...aliases] : [name];
  }

  #names(rule: Rule, name: string): boolean {
    return rule.tool === name || matchesWildcard(this.#key(rule.tool), this.#key(name));
  }

  #key(name: string): string {
    return this.#isStrict ? name.toLowerCase() : name;
  }
}

function plainHost(host: string): string {
  return (domainToASCII(host) || host.toLowerCase()).replace(/(?<!\.)\.+$/, "");
}
