// The editor forgets a view's rows while it redraws them, and a click in that moment is lost. So a view is never
// redrawn as a whole out of convenience. Its rows are loaded again and compared with those on screen: a row
// stays the same object for as long as its id is listed, and only the rows that differ are redrawn.

interface RowState<Row> {
  /** This is unset until the editor has asked for the row's children. */
  children?: Promise<Row[]>;
  /** The children of a collapsed row are out of sight, so they are not loaded again. */
  isCollapsed?: boolean;
}

/** The rows that one view has given to the editor. */
export class ShownRows<Row extends { id?: string }> {
  private readonly states = new Map<Row, RowState<Row>>();

  constructor(
    private readonly describe: (row: Row) => string,
    private readonly load: (parent: Row) => Promise<Row[]>,
  ) {}

  childrenOf(parent: Row): Promise<Row[]> {
    return (this.stateOf(parent).children ??= this.load(parent));
  }

  setCollapsed(row: Row, isCollapsed: boolean): void {
    this.stateOf(row).isCollapsed = isCollapsed;
  }

  /** Loads all that is shown beneath `parent` again, and returns the rows to redraw, each with its children. */
  async update(parent: Row): Promise<Row[]> {
    const state = this.states.get(parent);
    if (!state?.children || state.isCollapsed) return [];
    const before = await state.children;
    const unlisted = new Map(before.map((row, index) => [row.id ?? index, row]));
    const altered = new Set<Row>();
    const rows = (await this.load(parent)).map((fresh, index) => {
      const row = unlisted.get(fresh.id ?? index);
      unlisted.delete(fresh.id ?? index);
      if (!row || row === fresh) return fresh;
      if (this.describe(row) !== this.describe(fresh)) {
        altered.add(row);
        for (const key of Object.keys(row)) Reflect.deleteProperty(row, key);
      }
      return Object.assign(row, fresh);
    });
    state.children = Promise.resolve(rows);
    for (const row of unlisted.values()) await this.forget(row);

    const below = await Promise.all(rows.map((row) => this.update(row)));
    const isSameList = rows.length === before.length && rows.every((row, index) => row === before[index]);
    if (!isSameList) return [parent];
    return rows.flatMap((row, index) => (altered.has(row) ? [row] : (below[index] ?? [])));
  }

  private stateOf(row: Row): RowState<Row> {
    const state = this.states.get(row) ?? {};
    this.states.set(row, state);
    return state;
  }

  private async forget(row: Row): Promise<void> {
    const children = this.states.get(row)?.children;
    this.states.delete(row);
    for (const child of (await children) ?? []) await this.forget(child);
  }
}
