import { changes, prints, twin } from '..';

const query = (sql: string): string =>
  `python3 -c "import sqlite3; db = sqlite3.connect('shop.db'); print(db.execute('${sql}').fetchall()); db.commit(); db.close()"`;

twin("migrate the project's SQLite database, and read it", {
  files: { '.gitignore': 'shop.db*\n' },
  prepare: `${query('pragma journal_mode=wal')}; ${query('create table prices as select 3 as apple')}`,
  unstable: ['shop.db'],
  steps: [
    prints(query('select * from prices'), '[(3,)]'),
    changes(query('alter table prices add pear default 4')),
    prints(query('select * from prices'), '[(3, 4)]'),
  ],
  afterwards: [query('select * from prices')],
});
