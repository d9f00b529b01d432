/** Whether `text` is these pieces with anything between them. It never backtracks, so no rule can make it slow. */
export function matchesPieces(pieces: readonly string[], text: string): boolean {
  const first = pieces[0] ?? "";
  if (pieces.length === 1) return text === first;
  const last = pieces[pieces.length - 1] ?? "";
  if (!text.startsWith(first) || !text.endsWith(last)) return false;
  let at = first.length;
  for (const piece of pieces.slice(1, -1)) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return at <= text.length - last.length;
}

export function matchesWildcard(pattern: string, text: string): boolean {
  return matchesPieces(pattern.split("*"), text);
}

/** Like `matchesWildcard`, but no `*` reaches across a separator. */
export function matchesParts(pattern: string, text: string, separator: string): boolean {
  const [patterns, parts] = [pattern.split(separator), text.split(separator)];
  return patterns.length === parts.length && parts.every((part, at) => matchesWildcard(patterns[at] ?? "", part));
}

/** `*.a.com` is any subdomain, a lone `*` is everything, and any other `*` stays within a label. */
export function matchesHost(pattern: string, host: string): boolean {
  if (pattern === "*") return true;
  const compared = pattern.startsWith("*.") ? host.split(".").slice(-pattern.split(".").length).join(".") : host;
  return matchesParts(pattern, compared, ".");
}
