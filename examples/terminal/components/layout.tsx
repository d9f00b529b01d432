import { Box, type DOMElement, measureElement, useInput, useStdout } from "ink";
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { Text, useTheme } from "./text.js";

export function useRows(): number {
  const { stdout } = useStdout();
  // An object, so that a change of width draws again too.
  const [{ rows }, setSize] = useState({ rows: stdout.rows });
  useEffect(() => {
    const onResize = (): void => setSize({ rows: stdout.rows });
    stdout.on("resize", onResize);
    return () => void stdout.off("resize", onResize);
  }, [stdout]);
  return rows;
}

/** Content that hangs beside a mark. */
export function Hanging(props: { mark: string; color?: string | undefined; children: ReactNode }): ReactNode {
  return (
    <Box>
      <Box flexShrink={0} marginRight={1}>
        <Text color={props.color}>{props.mark}</Text>
      </Box>
      <Box flexDirection="column" flexGrow={1} flexBasis={0}>
        {props.children}
      </Box>
    </Box>
  );
}

interface ViewportProps {
  maxRows: number;
  /** It shows its last rows, unless it is paged with PgUp and PgDn. */
  isPaged?: boolean;
  children: ReactNode;
}

/** Ink redraws the whole scrollback for each frame if the live part outgrows the window, so that is kept short. */
export function Viewport({ maxRows, isPaged = false, children }: ViewportProps): ReactNode {
  const { warning } = useTheme();
  const content = useRef<DOMElement>(null);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => setHeight(content.current ? measureElement(content.current).height : 0));

  const hiddenRows = Math.max(0, height - maxRows);
  const [pagedTo, setPagedTo] = useState(0);
  const top = isPaged ? Math.min(pagedTo, hiddenRows) : hiddenRows;
  useInput(
    (_, { pageUp, pageDown }) => (pageUp || pageDown) && setPagedTo(Math.max(0, top + (pageUp ? -maxRows : maxRows))),
    { isActive: isPaged },
  );
  return (
    <>
      <Box overflowY="hidden" height={height - hiddenRows}>
        <Box ref={content} position="absolute" width="100%" flexDirection="column" marginTop={-top}>
          {children}
        </Box>
      </Box>
      {isPaged && hiddenRows > 0 && (
        <Text color={warning}>{`Rows ${top + 1}–${top + maxRows} of ${height} · PgUp, PgDn`}</Text>
      )}
    </>
  );
}
