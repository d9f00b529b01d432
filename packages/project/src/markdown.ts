const FENCE = /^\s*(`{3,}|~{3,})/;
const CODE_SPAN = /``[^`]*(?:`[^`]+)*``|`[^`]*`/g;
const IMPORT = /(?:^|[\s(])@((?:\\ |\S)+)/g;

/** An instruction file without its block comments, and the `@path` imports that stand outside code. */
export function scanMarkdown(markdown: string): { readonly text: string; readonly imports: readonly string[] } {
  const lines = markdown.split(/\r\n?|\n/);
  const lastCommentEnd = lines.findLastIndex((line) => line.includes("-->"));
  const kept: string[] = [];
  const imports = new Set<string>();
  let fence: string | undefined;
  let isInComment = false;
  for (const [index, whole] of lines.entries()) {
    let line = whole;
    // A comment that never ends would take the rest of the file with it.
    isInComment ||= fence === undefined && index <= lastCommentEnd && line.trimStart().startsWith("<!--");
    if (isInComment) {
      const end = line.indexOf("-->");
      isInComment = end === -1;
      line = isInComment ? "" : line.slice(end + "-->".length);
      if (line.trim() === "") continue;
    }
    kept.push(line);
    const marks = FENCE.exec(line)?.[1];
    if (fence !== undefined) {
      if (marks?.startsWith(fence) && line.trim() === marks) fence = undefined;
    } else if (marks !== undefined && !line.includes("`", line.indexOf(marks) + marks.length)) {
      fence = marks;
    } else if (line.includes("@")) {
      for (const [, path = ""] of line.replace(CODE_SPAN, "").matchAll(IMPORT)) {
        if (!/^["']/.test(path)) imports.add(path.replaceAll("\\ ", " ").replaceAll("\\", "/"));
      }
    }
  }
  return { text: kept.join("\n").trim(), imports: [...imports] };
}
