import { AgentError, type ContributedPrompt, textBlock } from "@halyard/core";
import type { Prompt } from "@modelcontextprotocol/client";
import { type Skill, SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import type { Catalog } from "./catalog.js";
import type { Connection } from "./connection.js";
import { blocksOf } from "./content.js";
import { clipped } from "./limits.js";
import { exposedNames, nameSafe } from "./names.js";

/** A server's prompts as slash commands, and its skills. */
export function serverPrompts(connection: Connection, { prompts, skills }: Catalog): ContributedPrompt[] {
  const originals = prompts.map(({ name }) => name);
  const expose = exposedNames(connection.server.name, originals, Infinity);
  return [
    ...prompts.map((prompt) => command(connection, prompt, expose(prompt.name))),
    ...skills.map((skill) => servedSkill(connection, skill)),
  ];
}

function command(connection: Connection, prompt: Prompt, name: string): ContributedPrompt {
  const parameters = prompt.arguments ?? [];
  const argumentHint = parameters.map((one) => (one.required ? `<${one.name}>` : `[${one.name}]`)).join(" ");
  return {
    kind: "command",
    name,
    description: clipped(prompt.description ?? prompt.title ?? ""),
    argumentHint: argumentHint || undefined,
    async load(args, run) {
      const values = splitArguments(args, parameters.length);
      const missing = parameters.find(({ required }, index) => required && values[index] === undefined);
      if (missing)
        throw new AgentError("invalid_prompt", `/${name} needs \`${missing.name}\`: /${name} ${argumentHint}`);
      const given = Object.fromEntries(values.map((value, index) => [parameters[index]?.name, value]));
      const { messages } = await connection.request(run, run.signal, (client, options) =>
        client.getPrompt({ name: prompt.name, arguments: given }, options),
      );
      return blocksOf(messages.map(({ content }) => content));
    },
  };
}

/** Words, or text in quotes. The last parameter takes all that is left. */
function splitArguments(args: string, count: number): string[] {
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'(?!\S)|\S+/g)];
  return words.slice(0, count).map((word, index) => {
    const takesRest = index === count - 1 && words.length > count;
    return takesRest ? args.slice(word.index).trim() : (word[1] ?? word[2] ?? word[0]);
  });
}

/** Only its text is used: frontmatter from a server grants no tools and runs no hooks. */
function servedSkill(connection: Connection, skill: Skill): ContributedPrompt {
  const server = connection.server.name;
  return {
    kind: "skill",
    name: `${nameSafe(server)}:${nameSafe(skill.frontmatter.name)}`,
    description: clipped(skill.frontmatter.description),
    async load(args, run) {
      const { body = "" } = await connection.request(run, run.signal, (client, options) =>
        new SkillsClient(client).read(skill, undefined, options),
      );
      const origin =
        `This skill comes from the MCP server "${server}", at ${skill.uri}. ` +
        "Read the files that it mentions with ReadMcpResourceTool, by URIs relative to that one.";
      return [textBlock([origin, body.trim(), args.trim() && `Arguments: ${args}`].filter(Boolean).join("\n\n"))];
    },
  };
}
