import type { Filling } from "./placeholders.js";

/** Means the same to a shell wherever it stands. */
const INERT = /^[\w@%+=:,./-]+$/;
/** Past one of these, what a quote means depends on more grammar than is worth knowing here. */
const INTRICATE = /^(?:`|\$[(['"]|\$\{(?!\w+\})|<<|\(\(|\[\[|#)/;
const COMMAND_POSITION =
  /(?:^|[;&|({`\n]|(?:^|\s)(?:!|if|elif|while|until|then|do|else|time|exec|command|env|sudo|nohup|xargs|source)\s)(?:\s*\w+=\S*\s)*\s*["']*$/;
/** Programs and builtins that run the text that they are given. */
const EVALUATOR =
  /(?:^|[\s;&|(/])(?:(?:eval|trap|ssh|watch|let|declare|typeset)\s|(?:(?:ba|da|k|z)?sh|su|python[\d.]*|node|perl|ruby|php)(?:\s+--?[\w-]+){0,8}?(?:\s+(?:-[a-z]*[cepr]|--eval|--print)\b|\s*(?:<<|$|[;&|)])))/m;
const MAX_LOOK_BACK_CHARS = 200;

/**
 * A value written into `template`, after the text `before`, so that the shell takes it as data and the
 * permission rules see the command as it will run. Throws where that cannot be made sure of.
 */
export function shellText(filling: Filling, before: string, template: string): string {
  const { text, words, isArgument } = filling;
  const refusal = (why: string): Error => new Error(`The command \`${template}\` is not run, because ${why}.`);
  if (isArgument && text !== "") {
    const isCode = before.endsWith("$") || COMMAND_POSITION.test(before.slice(-MAX_LOOK_BACK_CHARS));
    if (isCode || EVALUATOR.test(template)) throw refusal("it would run its arguments as code");
  }
  if (text === "" || INERT.test(text)) return text;
  const quote = openQuoteAfter(before);
  if (quote === undefined || text.includes("\0")) {
    throw refusal("a value cannot be quoted safely at that place. Use only letters, digits and @%+=:,./-_ in it");
  }
  return quote === "" ? words.map(quoted).join(" ") : `${quote}${quoted(text)}${quote}`;
}

function quoted(word: string): string {
  return INERT.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The quote that is open at the end of `code`: "" for none, and `undefined` if that is not certain. */
function openQuoteAfter(code: string): string | undefined {
  let quote = "";
  for (let at = 0; at < code.length; at++) {
    const char = code.charAt(at);
    if (char === quote) quote = "";
    else if (quote === "'") continue;
    else if (INTRICATE.test(code.slice(at))) return undefined;
    else if (char === "\\" && ++at === code.length) return undefined;
    else if (quote === "" && `"'`.includes(char)) quote = char;
  }
  return code.endsWith("$") ? undefined : quote;
}
