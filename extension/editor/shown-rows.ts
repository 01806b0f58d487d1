/**
 * The rows that a view has been given. The editor drops a click on a row that it is replacing, so a row
 * stays the same object for as long as its id is listed, and only those that differ are drawn again.
 */
export class ShownRows<Row extends { id?: string }> {
  /** Rows whose children are out of sight, and so are not loaded again. */
  readonly closed = new WeakSet<Row>();
  private readonly children = new WeakMap<Row, Promise<Row[]>>();

  constructor(
    private readonly describe: (row: Row) => string,
    private readonly load: (parent: Row) => Promise<Row[]>,
  ) {}

  childrenOf(parent: Row): Promise<Row[]> {
    const rows = this.children.get(parent) ?? this.load(parent);
    this.children.set(parent, rows);
    return rows;
  }

  /** Loads all that is shown beneath `parent` again, and gives the rows to redraw, each with its children. */
  async update(parent: Row): Promise<Row[]> {
    const before = this.closed.has(parent) ? undefined : await this.children.get(parent);
    if (!before) return [];
    const byId = new Map(before.map((row, index) => [row.id ?? index, row]));
    const altered = new Set<Row>();
    const rows = (await this.load(parent)).map((fresh, index) => {
      const row = byId.get(fresh.id ?? index);
      if (!row || row === fresh) return fresh;
      if (this.describe(row) !== this.describe(fresh)) {
        altered.add(row);
        for (const key of Object.keys(row)) Reflect.deleteProperty(row, key);
      }
      return Object.assign(row, fresh);
    });
    this.children.set(parent, Promise.resolve(rows));

    const below = await Promise.all(rows.map((row) => this.update(row)));
    const isSameList = rows.length === before.length && rows.every((row, index) => row === before[index]);
    if (!isSameList) return [parent];
    return rows.flatMap((row, index) => (altered.has(row) ? [row] : (below[index] ?? [])));
  }
}
