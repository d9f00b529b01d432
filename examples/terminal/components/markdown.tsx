import { Box } from "ink";
import { marked, type Token, type Tokens } from "marked";
import { memo, type ReactNode } from "react";
import { unescaped } from "../highlight.js";
import { Code } from "./code.js";
import { Hanging } from "./layout.js";
import { Text, useTheme } from "./text.js";

// The lexer recurses for each level, and is quadratic on some text.
const MAX_MARKDOWN_CHARS = 20_000;
const DEEPLY_NESTED = /(?:(?:[-+*]|\d{1,9}[.)])[ \t]{1,4}|>[ \t]{0,4}){20}|[*_]{100}/;

/** What it has no style for, such as a table or a link, is shown as it was written. */
export const Markdown = memo(({ text }: { text: string }): ReactNode => {
  const isPlain = text.length > MAX_MARKDOWN_CHARS || DEEPLY_NESTED.test(text);
  return isPlain ? <Text>{text}</Text> : <Blocks tokens={marked.lexer(text)} gap={1} />;
});

function Blocks({ tokens, gap }: { tokens: readonly Token[]; gap: number }): ReactNode {
  return (
    <Box flexDirection="column" gap={gap}>
      {tokens.map((token, index) => token.type !== "space" && <Block key={index} token={token} />)}
    </Box>
  );
}

function Block({ token }: { token: Token }): ReactNode {
  switch (token.type) {
    case "code":
      return <Code text={token.text} language={token.lang ?? ""} />;
    case "list":
      return (
        <Box flexDirection="column">
          {(token as Tokens.List).items.map((item, index) => (
            <Hanging key={index} mark={token.ordered ? `${Number(token.start) + index}.` : "•"}>
              <Blocks tokens={item.tokens} gap={0} />
            </Hanging>
          ))}
        </Box>
      );
    case "heading":
    case "paragraph":
    case "text":
      return <Inline token={token} />;
    default:
      return <Text>{token.raw.trimEnd()}</Text>;
  }
}

function Inline({ token }: { token: Token }): ReactNode {
  const { accent } = useTheme();
  if (token.type === "codespan") return <Text color={accent}>{unescaped(token.text)}</Text>;
  if (!("tokens" in token) || !token.tokens || ["link", "del"].includes(token.type)) return <Text>{token.raw}</Text>;
  return (
    <Text bold={token.type === "strong" || token.type === "heading"} italic={token.type === "em"}>
      {token.tokens.map((inner, index) => (
        <Inline key={index} token={inner} />
      ))}
    </Text>
  );
}
