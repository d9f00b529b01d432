import { randomUUID } from "node:crypto";
import { isRecord, messageOf } from "@halyard/core";
import type { Node } from "jsonc-parser";

export interface CellEdit {
  readonly new_source: string;
  readonly cell_id?: string;
  readonly cell_type?: "code" | "markdown";
  readonly edit_mode?: "replace" | "insert" | "delete";
}

type Cell = Record<string, unknown>;

/** The notebook's text with one cell changed. The other cells keep their bytes, so the diff stays small. */
export async function editNotebook(text: string, edit: CellEdit): Promise<{ text: string; cellId: string }> {
  const { cells, hasCellIds } = parseNotebook(text);
  const { edit_mode: mode = "replace", cell_id: wanted } = edit;
  const isInsertion = mode === "insert";
  const index = (wanted === undefined ? -1 : indexOfCell(cells, wanted)) + (isInsertion ? 1 : 0);

  const fresh: Cell = { ...(hasCellIds && { id: randomUUID().slice(0, 8) }), metadata: {} };
  const cell = mode === "delete" ? undefined : withSource(isInsertion ? fresh : (cells[index] as Cell), edit);
  const sources = await cellSources(text);
  const [, newline = "", indent = ""] = /^\{(\r?\n)([ \t]+)/.exec(text) ?? [];
  const lineStart = (depth: number): string => newline + indent.repeat(depth);
  const written = cell ? [JSON.stringify(cell, null, indent).replaceAll("\n", lineStart(2))] : [];
  const listed = sources.cells.toSpliced(index, isInsertion ? 0 : 1, ...written).map((source) => lineStart(2) + source);
  return {
    text: `${sources.before}[${listed.join(",")}${listed.length > 0 ? lineStart(1) : ""}]${sources.after}`,
    cellId: String(cell?.id ?? wanted ?? `cell-${index}`),
  };
}

async function cellSources(text: string): Promise<{ before: string; cells: string[]; after: string }> {
  const { findNodeAtLocation, parseTree } = await import("jsonc-parser");
  const { offset, length, children = [] } = findNodeAtLocation(parseTree(text) as Node, ["cells"]) as Node;
  const cells = children.map((cell) => text.slice(cell.offset, cell.offset + cell.length));
  return { before: text.slice(0, offset), cells, after: text.slice(offset + length) };
}

function parseNotebook(text: string): { cells: Cell[]; hasCellIds: boolean } {
  let notebook: unknown;
  try {
    notebook = JSON.parse(text);
  } catch (error) {
    throw new Error(`The notebook is not valid JSON: ${messageOf(error)}`);
  }
  if (!isRecord(notebook) || !Array.isArray(notebook.cells) || !notebook.cells.every(isRecord)) {
    throw new Error("The file has no list of cells, so it is not a notebook of format 4.");
  }
  return { cells: notebook.cells, hasCellIds: Number(notebook.nbformat_minor) >= 5 };
}

function indexOfCell(cells: readonly Cell[], wanted: string): number {
  const byId = cells.findIndex(({ id }) => id === wanted);
  const index = byId >= 0 ? byId : Number(/^cell-(\d+)$/.exec(wanted)?.[1]);
  if (index < cells.length) return index;
  const known = cells.slice(0, 100).map(({ id }, at) => id ?? `cell-${at}`);
  throw new Error(`There is no cell "${wanted}". The cells are: ${known.join(", ")}.`);
}

/** Outputs belong to the old source, so they go. Keys are sorted, as Jupyter writes them. */
function withSource(cell: Cell, { new_source, cell_type }: CellEdit): Cell {
  const { outputs: _outputs, execution_count: _count, attachments, ...kept } = cell;
  const type = cell_type ?? cell.cell_type;
  const changed = {
    ...kept,
    ...(type === "code" ? { execution_count: null, outputs: [] } : { attachments }),
    cell_type: type,
    source: new_source.match(/[^\n]*\n|[^\n]+/g) ?? [],
  };
  return Object.fromEntries(Object.entries(changed).sort(([a], [b]) => (a < b ? -1 : 1)));
}
