import { Box } from "ink";
import type { ReactNode } from "react";
import { characterAt, type Editor, lineOf } from "../state/editor.js";
import { Hanging, Viewport } from "./layout.js";
import { Muted, Text, useTheme } from "./text.js";

const MAX_ROWS = 6;
/** Of a long paste, only what is near the cursor is drawn. */
const CHARS_BEFORE = 2000;
const CHARS_AFTER = 300;

export function Composer({ editor, placeholder }: { editor: Editor; placeholder: string }): ReactNode {
  const { accent, muted } = useTheme();
  const underCursor = characterAt(editor.after, 0).replace("\n", "");
  const after = editor.after.slice(underCursor.length, CHARS_AFTER).split("\n", MAX_ROWS / 2);
  return (
    <Box flexDirection="column" borderStyle="round" borderColor={muted} paddingX={1}>
      <Hanging mark="❯" color={accent}>
        <Viewport maxRows={MAX_ROWS}>
          <Text>
            {editor.before.slice(-CHARS_BEFORE)}
            <Text inverse>{underCursor || " "}</Text>
            {lineOf(editor) === "" ? <Muted>{placeholder}</Muted> : after.join("\n")}
          </Text>
        </Viewport>
      </Hanging>
    </Box>
  );
}

export function Completions({ commands }: { commands: readonly { name: string; description: string }[] }): ReactNode {
  const { accent } = useTheme();
  return commands.slice(0, MAX_ROWS).map(({ name, description }, index) => (
    <Text key={index} color={accent} wrap="truncate">
      {`  /${name.padEnd(9)} `}
      <Muted>{description}</Muted>
    </Text>
  ));
}
