import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { restoreEndings } from '../../workspace/files/text-edits';
import type { FileEdit } from '../common/tools';

export const notebookInput = z.object({
  notebook_path: z.string(),
  new_source: z.string().default(''),
  cell_id: z.string().optional(),
  cell_type: z.enum(['code', 'markdown']).optional(),
  edit_mode: z.enum(['replace', 'insert', 'delete']).default('replace'),
});
type NotebookInput = z.output<typeof notebookInput>;

type Cell = Record<string, unknown>;
interface Notebook {
  cells: Cell[];
  nbformat: number;
  nbformat_minor: number;
}

function withSource(cell: Cell, { new_source, cell_type }: NotebookInput): Cell {
  const edited = {
    ...cell,
    cell_type: cell_type ?? cell.cell_type,
    source: new_source.match(/[^\n]*\n|[^\n]+/g) ?? [],
  };
  if (edited.cell_type === 'code') return { ...edited, execution_count: null, outputs: [] };
  const { execution_count, outputs, ...text }: Cell = edited;
  return text;
}

/** Returns false where the cell is not there. */
function editCells({ cells, nbformat, nbformat_minor }: Notebook, input: NotebookInput): boolean {
  const { cell_id, edit_mode } = input;
  const byId = cells.findIndex(({ id }) => id !== undefined && id === cell_id);
  const index = byId >= 0 ? byId : Number(/^cell-(\d+)$/.exec(cell_id ?? '')?.[1] ?? -1);
  const cell = cells[index];
  if (edit_mode === 'insert' && (cell || cell_id === undefined)) {
    const id = nbformat > 4 || nbformat_minor >= 5 ? randomBytes(4).toString('hex') : undefined;
    cells.splice(index + 1, 0, withSource({ cell_type: 'code', id, metadata: {} }, input));
    return true;
  }
  if (cell) cells.splice(index, 1, ...(edit_mode === 'delete' ? [] : [withSource(cell, input)]));
  return cell !== undefined;
}

/**
 * NotebookEdit invents cell ids and lays the file out anew, so its result cannot be foreseen and Airlock writes
 * the file.
 */
export function notebookEdit(input: NotebookInput): FileEdit {
  return {
    advice: 'Read the notebook again, and name one of its cells.',
    exactArguments: () => null,
    propose(before) {
      const text = before?.toString() ?? '';
      try {
        const notebook = JSON.parse(text.replace(/^\ufeff/, '')) as Notebook;
        if (!editCells(notebook, input)) return null;
        const edited = JSON.stringify(notebook, null, /\n([ \t]+)"/.exec(text)?.[1] ?? ' ');
        return Buffer.from(restoreEndings(text.endsWith('\n') ? `${edited}\n` : edited, text));
      } catch {
        return null;
      }
    },
  };
}
