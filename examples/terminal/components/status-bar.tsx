import { modelTable } from "halyard/anthropic";
import { Box } from "ink";
import type { ReactNode } from "react";
import type { Status } from "../state/status.js";
import { Muted, Text, useTheme } from "./text.js";

const factsOf = modelTable();
const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const compact = new Intl.NumberFormat("en", { notation: "compact" });

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd < 1 ? 3 : 2)}`;
}

export function StatusBar({ status }: { status: Status }): ReactNode {
  const { accent, muted, warning, error } = useTheme();
  const { model, mode, costUsd, contextTokens, headroom } = status;
  const contextUsed = contextTokens / factsOf(model).contextWindow;
  const colorAt = (used: number): string => (used > 0.9 ? error : used > 0.7 ? warning : muted);
  return (
    <Box paddingX={1} columnGap={2} flexWrap="wrap">
      <Text color={accent}>{model}</Text>
      <Muted>{dollars(costUsd)}</Muted>
      <Text color={colorAt(contextUsed)}>
        context {compact.format(contextTokens)} ({percent.format(contextUsed)})
      </Text>
      {headroom !== undefined && <Text color={colorAt(1 - headroom)}>rate limit {percent.format(headroom)} left</Text>}
      {mode !== "default" && <Text color={warning}>{mode} mode</Text>}
    </Box>
  );
}
