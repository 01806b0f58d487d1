import { run, twin } from '..';
import { postgresql } from '../parts/languages';

twin('migrate the PostgreSQL that the user has running', {
  uses: [postgresql],
  files: { 'migration.sql': 'create table prices as select 3 as apple;\n' },
  start: (machine) =>
    machine.script(`
      [ -e ~/database ] || initdb --no-sync -A trust -D ~/database
      pg_ctl -s -D ~/database -l /run/database.log -o '-k /run' start`),
  prepare: 'pg_ctl -s -D ~/database stop',
  steps: [run('psql -h localhost -f migration.sql postgres', { asks: ['send'], prints: 'SELECT 1' })],
  afterwards: ['psql -h localhost -At -c "select apple from prices" postgres'],
  cause: /5432/,
});
