import type { Cost } from "./measure.js";

type Cell = string | number | undefined;

const figures = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** Starts a Markdown table. Rows are printed as they are measured. */
export function header(...columns: readonly string[]): void {
  console.log();
  row(...columns);
  row(...columns.map(() => "---"));
}

/** Numbers are rounded to three digits. Give an exact count as a string. */
export function row(...cells: readonly Cell[]): void {
  console.log(`| ${cells.map((cell) => (typeof cell === "number" ? figures.format(cell) : cell)).join(" | ")} |`);
}

export function cpuAndWall({ cpuMs, wallMs }: Cost): string {
  return `${figures.format(cpuMs)} (${figures.format(wallMs)})`;
}

export function percent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}
