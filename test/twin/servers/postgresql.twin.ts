import { prints, twin } from '..';
import { postgresql } from '../parts/languages';

const sql = (text: string): string => `psql -h localhost -At -c "${text}" postgres`;
const control = (action: string): string =>
  `pg_ctl -s -D /tmp/database -l /tmp/database.log -o "-k /tmp" ${action}`;

twin('start PostgreSQL, fill it, restart it, query it and stop it', {
  uses: [postgresql],
  steps: [
    'initdb --no-sync -A trust -D /tmp/database',
    control('start'),
    sql('create table prices as select 3 as apple'),
    control('restart'),
    prints(sql('select apple * 2, current_user from prices'), '6|dev'),
    control('stop'),
  ],
});
