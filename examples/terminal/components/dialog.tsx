import { Box } from "ink";
import { memo, type ReactNode } from "react";
import type { OpenDialog, Preview } from "../state/dialog.js";
import { Code, Diff } from "./code.js";
import { Hanging, useRows, Viewport } from "./layout.js";
import { Markdown } from "./markdown.js";
import { Muted, Text, useTheme } from "./text.js";

/** For the frame, the title, the input and the status bar. */
const OTHER_ROWS = 15;

export function DialogView({ open }: { open: OpenDialog }): ReactNode {
  const { accent } = useTheme();
  const { title, note, preview, options, isMultiple } = open.dialog;
  const previewRows = Math.max(3, useRows() - OTHER_ROWS - options.length);
  return (
    <Box flexDirection="column" borderStyle="round" borderColor={accent} paddingX={1} marginTop={1}>
      <Text>
        <Text bold>{title}</Text> <Muted>{note ?? (isMultiple && "Space ticks an option.")}</Muted>
      </Text>
      {preview && (
        <Box flexDirection="column" marginY={1}>
          {preview.kind === "diff" && <Muted>{preview.path}</Muted>}
          <Viewport isPaged maxRows={previewRows}>
            <PreviewView preview={preview} />
          </Viewport>
        </Box>
      )}
      {options.map(({ label, description }, index) => (
        <Hanging key={index} mark={index === open.cursor ? "❯" : " "} color={accent}>
          <Text color={index === open.cursor ? accent : undefined}>
            {isMultiple && (open.ticked.includes(index) ? "[x] " : "[ ] ")}
            {label} <Muted> {description}</Muted>
          </Text>
        </Hanging>
      ))}
    </Box>
  );
}

const PreviewView = memo(({ preview }: { preview: Preview }): ReactNode => {
  if (preview.kind === "diff") return <Diff path={preview.path} hunks={preview.hunks} />;
  return preview.kind === "code" ? <Code {...preview} /> : <Markdown text={preview.text} />;
});
