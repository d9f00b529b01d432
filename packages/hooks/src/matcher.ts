const PLAIN_NAMES = /^[\w ,|-]*$/;

/** Throws if it is meant as a regular expression and is none. */
export function compileMatcher(matcher = ""): (name: string) => boolean {
  if (matcher.trim() === "" || matcher.trim() === "*") return () => true;
  if (PLAIN_NAMES.test(matcher)) {
    const names = new Set(matcher.split(/[|,]/).map((name) => name.trim()));
    return (name) => names.has(name);
  }
  const pattern = new RegExp(matcher);
  return (name) => pattern.test(name);
}
