import { Text as InkText, type TextProps } from "ink";
import { Children, createContext, type ReactNode, useContext } from "react";
import { printable } from "../../fix-failing-test/display.js";
import { THEMES, type Theme } from "../themes.js";

export const ThemeContext = createContext<Theme>(THEMES.dark);

export function useTheme(): Theme {
  return useContext(ThemeContext);
}

type Props = { readonly [Name in keyof TextProps]?: TextProps[Name] | undefined };

/**
 * The only way by which text reaches the screen. It replaces each control character by itself, and not
 * whole sequences, so it makes no difference where a stream was cut.
 */
export function Text({ children, ...style }: Props): ReactNode {
  const props = style as TextProps;
  const draw = (text: string): ReactNode => {
    // Ink cannot measure a tab.
    const safe = printable(text.replace(/\r$/gm, "")).replaceAll("\t", "    ");
    if (!style.color && !style.backgroundColor && !style.inverse) return safe;
    // Ink drops a colour where it wraps a line, so each word brings its own.
    return safe.split(/(?<= )(?! )/).map((word, index) => (
      <InkText key={index} {...props}>
        {word}
      </InkText>
    ));
  };
  return (
    <InkText {...props}>{Children.map(children, (child) => (typeof child === "string" ? draw(child) : child))}</InkText>
  );
}

export function Muted(props: Props): ReactNode {
  return <Text color={useTheme().muted} {...props} />;
}
