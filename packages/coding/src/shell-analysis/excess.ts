/** Well past the depth that is followed. The parser goes through the text once for each. */
const MAX_OPEN_SUBSTITUTIONS = 64;
/** The parser's time grows with the square of those on one line. */
const MAX_HERE_DOCUMENTS = 5_000;

/** Why the text would make the parser slow, if it would. It is judged at a glance, without regard to quotes. */
export function excessIn(source: string): string | undefined {
  let [open, hereDocuments] = [0, 0];
  for (const [mark] of source.matchAll(/[$<>]\(|<<|[)\n]/g)) {
    if (mark === "\n") hereDocuments = 0;
    else if (mark === "<<") hereDocuments++;
    else open = mark === ")" ? Math.max(0, open - 1) : open + 1;
    if (open > MAX_OPEN_SUBSTITUTIONS) return "it is nested too deeply";
    if (hereDocuments > MAX_HERE_DOCUMENTS) return `it has over ${MAX_HERE_DOCUMENTS} here-documents`;
  }
  return undefined;
}
