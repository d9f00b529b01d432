import { Box } from "ink";
import type { ReactNode } from "react";
import { type Hunk, type Range, type Row, rowsOf } from "../diff.js";
import { highlight, withMarks } from "../highlight.js";
import { Muted, Text, useTheme } from "./text.js";

interface CodeProps {
  text: string;
  language: string;
  marks?: readonly Range[];
  markColor?: string | undefined;
}

export function Code({ text, language, marks = [], markColor }: CodeProps): ReactNode {
  const { syntax, muted } = useTheme();
  const { number, title } = syntax;
  const colors = new Map(Object.entries({ ...syntax, literal: number, built_in: title, attr: title, comment: muted }));
  const marked = { bold: true, ...(markColor ? { backgroundColor: markColor } : { inverse: true }) };
  return (
    <Text>
      {withMarks(highlight(text, language), marks).map((span, index) => (
        <Text key={index} color={colors.get(span.scope ?? "")} {...(span.isMarked && marked)}>
          {span.text}
        </Text>
      ))}
    </Text>
  );
}

export function Diff({ path, hunks }: { path: string; hunks: readonly Hunk[] }): ReactNode {
  const groups = hunks.map(rowsOf);
  const digits = String(groups.flat().reduce((most, { number }) => Math.max(most, number), 0)).length;
  const language = path.slice(path.lastIndexOf(".") + 1);
  return groups.map((rows, group) => (
    <Box key={group} flexDirection="column">
      {group > 0 && <Muted>{"⋮".padStart(digits + 1)}</Muted>}
      {rows.map((row) => (
        <DiffRow key={row.sign + row.number} row={row} digits={digits} language={language} />
      ))}
    </Box>
  ));
}

function DiffRow({ row, digits, language }: { row: Row; digits: number; language: string }): ReactNode {
  const theme = useTheme();
  const side = row.sign === "+" ? theme.added : row.sign === "-" ? theme.removed : undefined;
  return (
    <Box backgroundColor={side?.line}>
      <Box flexShrink={0}>
        <Text color={side?.sign ?? theme.muted}>{` ${String(row.number).padStart(digits)} ${row.sign} `}</Text>
      </Box>
      <Box flexGrow={1} flexBasis={0}>
        <Code text={row.text} language={language} marks={row.marks} markColor={side?.word} />
      </Box>
    </Box>
  );
}
