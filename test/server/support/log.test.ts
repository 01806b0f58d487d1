import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { programOptions } from '../../../scripts/lib/bundle-options.mjs';
import { formatLogEntry } from '../../../server/support/log';

test("an entry has its time, level and call, and an agent's text cannot pass for another", () => {
  const entry = formatLogEntry(
    new Date(0),
    'warning',
    'a\n1970-01-01T00:00:00.000Z error \u001b[2J',
    'call-1',
  );
  expect(entry).toBe(
    '1970-01-01T00:00:00.000Z warning [call-1] a\n  1970-01-01T00:00:00.000Z error \\u001b[2J',
  );
});

test('a stack that a bundle logs names the lines of the source', async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'airlock log (1) ')));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = JSON.stringify(join(import.meta.dirname, '../../../server/support/log'));
  const source = `import { formatLogEntry } from ${log};\n\nconst error = new Error('boom');\nconsole.log(formatLogEntry(new Date(), 'error', error));`;
  writeFileSync(join(folder, 'fails.ts'), source);
  await build({ ...programOptions, entryPoints: [join(folder, 'fails.ts')], outdir: join(folder, 'dist') });
  const entry = execFileSync(process.execPath, [join(folder, 'dist', 'fails.js')], { encoding: 'utf8' });
  expect(entry).toMatch(/ error Error: boom\n +at fails.ts:3:15\n/);
});
