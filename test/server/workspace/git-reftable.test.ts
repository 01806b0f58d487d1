import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Refs } from '../../../server/workspace/repository/reading/refs';
import { ChangeSetSide } from '../../../server/workspace/repository/reading/change-set-side';
import { projectRoot } from '../../support/machine';

// Git 2.56 wrote these tables, with small blocks and a deleted branch. The git of the tests may be too old to.
test('refs and reflogs in a reftable are read as git lists them', async () => {
  const folder = join(projectRoot, 'test', 'fixtures');
  const refs = new Refs(new ChangeSetSide(), folder);
  const tips = (await refs.tips()).sort((a, b) => (a.ref < b.ref ? -1 : 1));
  const lines = [
    ...tips.map(({ id, ref }) => `${id} ${ref}\n`),
    ...refs
      .log('refs/heads/main')
      .reverse()
      .map(({ to, message }) => `${to} ${message}\n`),
  ];
  expect(lines.join('')).toBe(readFileSync(join(folder, 'reftable', 'as-git-lists-it.txt'), 'utf8'));
  expect(refs.branchOf('HEAD')).toBe('refs/heads/main');
});
