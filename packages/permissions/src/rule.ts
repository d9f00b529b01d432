export type Behavior = "allow" | "ask" | "deny";

/** What a specifier is matched against. */
type Scope = "command" | "read" | "write" | "host" | "subject";

export interface Rule {
  /** As it was written. */
  readonly text: string;
  /** A name, which may hold wildcards. */
  readonly tool: string;
  readonly specifier: string | undefined;
  readonly scope: Scope;
  /** What is wrong with it, as a phrase that follows the rule. */
  readonly problem?: string | undefined;
}

const SCOPES: ReadonlyMap<string, Scope> = new Map([
  ["Bash", "command"],
  ["Read", "read"],
  ["Grep", "read"],
  ["Glob", "read"],
  ["Edit", "write"],
  ["Write", "write"],
  ["MultiEdit", "write"],
  ["NotebookEdit", "write"],
  ["WebFetch", "host"],
]);

/** Each `**` multiplies the time that a match can take by the depth of the path. */
const MAX_GLOBSTARS = 3;

export const PARAMETER = /^(\w+):\s*(.*)$/s;

export function parseRule(text: string, behavior: Behavior): Rule {
  const [, name = "", rest = ""] = /^(mcp__[\w.:*-]*|[\w*-]*)(.*)$/s.exec(text.trim()) ?? [];
  const inner = /^\((.*)\)$/s.exec(rest)?.[1]?.trim();
  const specifier = inner === "*" ? undefined : inner;
  // A deny must not miss for want of a capital.
  const isLenient = behavior !== "allow" && specifier !== undefined;
  const known = isLenient ? [...SCOPES.keys()].find((key) => key.toLowerCase() === name.toLowerCase()) : undefined;
  const isServer = /^mcp__(?!.*(__|\*))/.test(name);
  const tool = known ?? (name === "Task" ? "Agent" : isServer ? `${name}__*` : name);
  const rule = { text, tool, specifier, scope: SCOPES.get(tool) ?? "subject" };
  return { ...rule, problem: syntaxProblem(name, rest) ?? meaningProblem(rule, behavior) };
}

/** What is wrong with a rule, as a phrase such as "has no closing parenthesis", or nothing. */
export function ruleProblem(rule: string, behavior: Behavior): string | undefined {
  return parseRule(rule, behavior).problem;
}

function syntaxProblem(name: string, rest: string): string | undefined {
  if (name === "") return "does not start with the name of a tool";
  // `Tool:*` is found in real settings files.
  if (rest === "" || rest === ":*") return undefined;
  if (!rest.startsWith("(")) return "is not of the form Tool or Tool(specifier)";
  if (!rest.endsWith(")")) return rest.includes(")") ? "has text after its parentheses" : "has no closing parenthesis";
  return rest.slice(1, -1).trim() === "" ? `has empty parentheses: for every call, write ${name}` : undefined;
}

function meaningProblem({ tool, specifier, scope }: Rule, behavior: Behavior): string | undefined {
  const isAllow = behavior === "allow";
  if (isAllow && tool.includes("*") && !/^mcp__[^*]+__/.test(tool)) {
    return "has a wildcard in the tool's name, which an allow rule may have only after mcp__<server>__";
  }
  if (specifier === undefined) return undefined;
  const [, parameter, value] = PARAMETER.exec(specifier) ?? [];
  if (
    scope === "host" &&
    (isAllow || parameter === undefined || parameter === "domain" || parameter.startsWith("http"))
  ) {
    const isHost = parameter === "domain" && /^([^\s/:@?#\\[\]]+|\[[\da-f:.]+\])$/i.test(value ?? "");
    return isHost ? undefined : "must name a host alone, as in WebFetch(domain:example.com)";
  }
  if ((scope === "read" || scope === "write") && specifier.split("**").length - 1 > MAX_GLOBSTARS) {
    return `has more than ${MAX_GLOBSTARS} \`**\``;
  }
  if (isAllow && (tool === "WebSearch" || tool.startsWith("mcp__"))) return "takes no specifier";
  const isMainInput = /^(command|file_path|path|notebook_path|url)$/.test(parameter ?? "");
  // `Bash(command:*)` is the prefix rule for the builtin of that name.
  if (isMainInput && scope !== "subject" && !(scope === "command" && value === "*")) {
    return `cannot match the parameter ${parameter}: put the command, the path or domain:<host> in the parentheses`;
  }
  return undefined;
}
