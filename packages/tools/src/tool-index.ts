import { type ClientToolDefinition, isRecord } from "@halyard/core";
import MiniSearch from "minisearch";

export interface ToolIndex {
  /** Names, best first. */
  search(query: string): string[];
}

const STOP_WORDS = new Set(
  (
    "a an the this that these those my our your his her their its i we you he she it they me us them of to for in " +
    "on at by with from into as and or is are was be do does have has can so some there please what which how why s m"
  ).split(" "),
);

/** The verbs that tools are named with, and what people say for them. They count for less than the query's own words. */
const VERB_SYNONYMS: readonly (readonly string[])[] = [
  ["create", "add", "make", "new", "open", "start", "write", "register", "insert"],
  ["update", "change", "edit", "modify", "rename", "move", "set"],
  ["delete", "remove", "drop", "cancel", "clear", "destroy", "purge"],
  ["get", "show", "fetch", "read", "see", "view", "details"],
  ["list", "show", "all", "browse"],
  ["search", "find", "look", "query"],
  ["send", "post", "tell", "notify"],
  ["reply", "respond", "answer"],
  ["run", "execute"],
];
const SYNONYM_WEIGHT = 0.5;

export function indexTools(tools: readonly ClientToolDefinition[], hints: ReadonlyMap<string, string>): ToolIndex {
  const index = new MiniSearch({
    idField: "name",
    fields: ["name", "description", "hint", "parameters"],
    tokenize: wordsOf,
    processTerm: (word) => (STOP_WORDS.has(word) ? null : stem(word)),
  });
  index.addAll(
    tools.map(({ name, description, input_schema: { properties } }) => ({
      name,
      description,
      hint: hints.get(name),
      parameters: Object.keys(isRecord(properties) ? properties : {}).join(" "),
    })),
  );
  return {
    search(query) {
      const words = wordsOf(query);
      const own = new Set(words.map(stem));
      const synonyms = VERB_SYNONYMS.filter((group) => group.some((verb) => words.includes(verb))).flat();
      const matches = index.search([...new Set([...words, ...synonyms])].join(" "), {
        boost: { name: 2, hint: 2, parameters: 0.5 },
        boostTerm: (term) => (own.has(term) ? 1 : SYNONYM_WEIGHT),
        prefix: (term) => own.has(term) && term.length >= 4,
        fuzzy: (term) => (own.has(term) && term.length >= 6 ? 1 : false),
      });
      // A synonym alone, such as "create" for "add", says nothing of what the tool acts on.
      const relevant = matches.filter(({ queryTerms }) => queryTerms.some((term) => own.has(term)));
      return relevant.map(({ id }) => id as string);
    },
  };
}

/** Splits snake_case and camelCase. Scripts without spaces are taken a character at a time. */
function wordsOf(text: string): string[] {
  const spaced = text
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ");
  return spaced.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** Enough that "invoices", "invoiced" and "invoice" meet. */
function stem(word: string): string {
  return word.length <= 3 ? word : word.replace(/ies$/, "y").replace(/(?<=...)(?:ing|ed|es|e|(?<!s)s)$/, "");
}
